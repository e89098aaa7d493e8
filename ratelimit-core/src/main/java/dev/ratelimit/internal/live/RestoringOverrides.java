package dev.ratelimit.internal.live;

import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Live entries in a store that can lose its latest writes, as in a failover. It keeps a copy, and puts that back. A
 * version is {@code epoch:revision:stamp}: the epoch is new whenever the store began empty, and the stamp with every
 * write, since a write that was lost leaves its revision to the next. One call at a time.
 */
public abstract class RestoringOverrides implements OverrideStore {

    private static final Logger LOG = LoggerFactory.getLogger(RestoringOverrides.class);

    private final Map<String, String> copy = new HashMap<>();

    /** Empty if the store lacks writes that led to the known version. */
    protected abstract Optional<Update> fetch(String knownVersion);

    /** Puts these fields back unless another instance has, and then fetches. */
    protected abstract Update restore(String knownVersion, String stamp, Map<String, String> fields);

    /** As {@link #write}. */
    protected abstract Optional<String> store(String knownVersion, String stamp, Map<String, String> texts);

    /** Sends the notice {@link #CHANGED}. If it is lost, polling finds the change. */
    protected abstract void announce();

    @Override
    public final Update read(String knownVersion) {
        Update update = fetch(knownVersion).orElseGet(() -> putBack(knownVersion));
        if (update.whole()) {
            copy.clear();
        }
        remember(update.texts());
        return update;
    }

    @Override
    public final Optional<String> write(String knownVersion, Map<String, String> texts) {
        Optional<String> version = store(knownVersion, UUID.randomUUID().toString(), texts);
        if (version.isPresent()) {
            remember(texts);
            announce();
        }
        return version;
    }

    private Update putBack(String knownVersion) {
        Map<String, String> fields = new HashMap<>(copy);
        fields.keySet().removeIf(field -> field.matches("format|epoch|revision|write:.*"));
        Update update = restore(knownVersion, UUID.randomUUID().toString(), fields);
        LOG.warn("{} had lost live changes, as after a restart or a failover. They have been put back.", name());
        announce();
        return update;
    }

    private void remember(Map<String, String> texts) {
        texts.forEach((field, text) -> copy.compute(field, (same, old) -> text.isEmpty() ? null : text));
    }
}
