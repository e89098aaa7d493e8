package dev.ratelimit.internal.fleet;

import dev.ratelimit.internal.key.Digest;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** One client's refusals by this instance in one period. Thread-safe. */
final class ClientLog implements Row {

    private final Digest client;
    // The latest comes last.
    private final List<Refusal> refusals = new ArrayList<>(1);

    ClientLog(Digest client) {
        this.client = client;
    }

    synchronized void add(Refusal.Cause cause, long nowMillis) {
        for (int i = refusals.size() - 1; i >= 0; i--) {
            if (refusals.get(i).cause().equals(cause)) {
                Refusal alike = refusals.remove(i);
                refusals.add(new Refusal(cause, alike.firstMillis(), nowMillis, alike.count() + 1));
                return;
            }
        }
        if (refusals.size() == FleetStore.MOST_REFUSALS) {
            refusals.remove(0);
        }
        refusals.add(new Refusal(cause, nowMillis, nowMillis, 1));
    }

    synchronized List<Refusal> refusals() {
        return List.copyOf(refusals);
    }

    @Override
    public String name() {
        return client.handle();
    }

    @Override
    public String lines() {
        return refusals().stream().map(Refusal::line).collect(Collectors.joining("\n"));
    }
}
