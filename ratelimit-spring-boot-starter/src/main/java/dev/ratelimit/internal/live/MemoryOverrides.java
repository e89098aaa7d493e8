package dev.ratelimit.internal.live;

import java.util.Map;
import java.util.Optional;

/** Live entries for one instance, until it stops. */
public final class MemoryOverrides implements OverrideStore {

    private Snapshot current = Snapshot.EMPTY;
    private long revision;

    @Override
    public synchronized Snapshot read(Snapshot known) {
        return current;
    }

    @Override
    public synchronized Optional<String> write(Snapshot basis, Map<String, Optional<Entry>> changes) {
        if (!basis.version().equals(current.version())) {
            return Optional.empty();
        }
        revision++;
        current = new Snapshot("memory:" + revision, Overlay.changed(current.entries(), changes));
        return Optional.of(current.version());
    }

    @Override
    public boolean isShared() {
        return false;
    }
}
