package dev.ratelimit.internal.support;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/** The receiving half of {@link Notices}, for any way of carrying them. A message is a topic, a space and a text. */
public abstract class NoticeHandlers implements Notices {

    private final Map<String, Consumer<String>> handlers = new ConcurrentHashMap<>();
    private final List<Runnable> gapHandlers = new CopyOnWriteArrayList<>();
    private volatile boolean arriving;

    @Override
    public final void on(String topic, Consumer<String> handler) {
        handlers.put(topic, handler);
    }

    @Override
    public final void onGap(Runnable handler) {
        gapHandlers.add(handler);
    }

    @Override
    public final boolean areArriving() {
        return arriving;
    }

    /** Says that notices begin or cease to arrive. */
    protected final void noteGap(boolean arrivingNow) {
        arriving = arrivingNow;
        gapHandlers.forEach(Runnable::run);
    }

    protected final void receive(String message) {
        if (!arriving) {
            noteGap(true);
        }
        String[] topicAndText = message.split(" ", 2);
        Consumer<String> handler = handlers.get(topicAndText[0]);
        if (handler != null) {
            handler.accept(topicAndText.length == 1 ? "" : topicAndText[1]);
        }
    }
}
