package dev.ratelimit.internal.support;

import java.util.function.Consumer;

/** Short messages to every instance, this one included. One that is cut off from the store at that moment misses them. */
public interface Notices extends AutoCloseable {

    /** For an instance that is alone. */
    Notices NONE = new Notices() {};

    /** Does not wait. The topic is one word. */
    default void send(String topic, String text) {}

    /** Sets the topic's one handler. It runs on a thread of the store's client, so it must not block. */
    default void on(String topic, Consumer<String> handler) {}

    /** Sets the one handler that runs when notices begin or cease to arrive, and may have been missed. It must not block. */
    default void onGap(Runnable handler) {}

    /** Whether notices are known to arrive. */
    default boolean areArriving() {
        return false;
    }

    @Override
    default void close() {}
}
