package dev.ratelimit.internal.support;

import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Warnings that requests can cause, logged so rarely that a flood of requests is no flood of lines. */
public final class SparseLog {

    private static final long QUIET_NANOS = TimeUnit.MINUTES.toNanos(1);

    private final Logger log;
    // Nothing is ever removed, so whoever takes a topic from a caller's text has to bound their number.
    private final Set<String> said = ConcurrentHashMap.newKeySet();
    private final Map<String, Long> lastSaid = new ConcurrentHashMap<>();

    public SparseLog(Class<?> owner) {
        log = LoggerFactory.getLogger(owner);
    }

    /** Says whether this was the first time. */
    public boolean once(String topic, String format, Object... arguments) {
        boolean first = said.add(topic);
        if (first) {
            log.warn(format, arguments);
        }
        return first;
    }

    /** At most once a minute. Gives the exception's type and place, since its message may hold a caller's key. */
    public void failure(String culprit, Throwable failure, String consequence) {
        long now = System.nanoTime();
        Long last = lastSaid.get(culprit);
        boolean due = last == null
                ? lastSaid.putIfAbsent(culprit, now) == null
                : now - last > QUIET_NANOS && lastSaid.replace(culprit, last, now);
        if (due) {
            Object place = failure.getStackTrace().length == 0 ? "an unknown place" : failure.getStackTrace()[0];
            log.warn(
                    "{} threw {} at {}. {} This is logged at most once a minute.",
                    culprit,
                    failure.getClass().getName(),
                    place,
                    consequence);
        }
    }
}
