package dev.ratelimit.internal.pause;

import java.util.Map;

/** Where instances share pauses, by name. Calls block, and throw {@link StoreException}. */
public interface PauseStore {

    /** Every pause that has not ended.
     *
     * @param epoch changes when the store loses its data, which tells a lost pause from a lifted one
     */
    record Snapshot(String epoch, Map<String, Long> millisLeft) {}

    /** The product, for messages. */
    String name();

    /** Cheaper than an exchange, since it is all that an application without pauses ever asks. */
    boolean isEmpty();

    /** Extends each pause to so many milliseconds from now, where 0 lifts it, and then reads them all. */
    Snapshot exchange(Map<String, Long> millisByName);
}
