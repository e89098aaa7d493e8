package dev.ratelimit.internal.live;

import dev.ratelimit.internal.store.StoreException;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Where live entries are kept. Calls block, and throw {@link StoreException}; no request ever makes one. */
public interface OverrideStore extends AutoCloseable {

    /** All entries by field, at one version. */
    record Snapshot(String version, Map<String, Entry> entries) {
        static final Snapshot EMPTY = new Snapshot("", Map.of());

        private static final Pattern VERSION = Pattern.compile("(?s)(?<epoch>.*):(?<revision>\\d+):[^:]*");

        /** Whether this grew out of the other by edits alone, with no data lost in between. */
        boolean descendsFrom(Snapshot earlier) {
            Matcher now = VERSION.matcher(version);
            Matcher then = VERSION.matcher(earlier.version);
            return !then.matches()
                    || (now.matches()
                            && now.group("epoch").equals(then.group("epoch"))
                            && Long.parseLong(now.group("revision")) > Long.parseLong(then.group("revision")));
        }
    }

    /** The current snapshot, which is {@code known} itself if nothing has changed. */
    Snapshot read(Snapshot known);

    /** Applies the changes, where empty deletes, and gives the new version; none if the store has left {@code basis}. */
    Optional<String> write(Snapshot basis, Map<String, Optional<Entry>> changes);

    /** Whether other instances see what is written. */
    boolean isShared();

    /** Calls back when another instance has written. May be called again until it works. */
    default void subscribe(Runnable onChange) {}

    @Override
    default void close() {}
}
