package dev.ratelimit.internal.overload;

import dev.ratelimit.internal.overload.Overload.Evidence;
import dev.ratelimit.internal.support.Poller;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps an {@link Overload} ticking, and tells operators when it sheds, whom and why. */
public final class Monitor implements AutoCloseable {

    private static final Logger LOG = LoggerFactory.getLogger(Monitor.class);
    private static final long QUIET_NANOS = TimeUnit.SECONDS.toNanos(5);
    private static final long IDLE_MILLIS = TimeUnit.MINUTES.toMillis(1);
    private static final int MOST_NAMED = 3;

    private final LongSupplier nanoTime;
    private final Overload overload;
    private final Poller ticks = new Poller("overload", woken -> tick());
    private final List<BiConsumer<String, Boolean>> counters = new CopyOnWriteArrayList<>();
    private @Nullable Episode episode;

    /** From the first refusal until there has been none for five seconds. */
    private static final class Episode {
        final Map<String, Long> byGroup = new HashMap<>();
        final long beganAt;
        final String why;
        boolean shadow;
        long lastAt;
        long count;

        // A majority vote, which finds a caller who has most of the refusals without counting each.
        String caller = "";
        long lead;

        Episode(long beganAt, String why) {
            this.beganAt = beganAt;
            this.why = why;
        }

        String whom() {
            String groups = byGroup.entrySet().stream()
                    .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
                    .limit(2 * MOST_NAMED)
                    .map(group -> group.getValue() + " " + group.getKey())
                    .collect(Collectors.joining(", "));
            return groups + (count > 10 && lead > count / 2 ? "; most from " + caller : "");
        }
    }

    public Monitor(LongSupplier nanoTime, BooleanSupplier shadow) {
        this.nanoTime = nanoTime;
        overload = new Overload(nanoTime, shadow, new Overload.Listener() {
            @Override
            public void shed(Standing standing, boolean onlyShadow) {
                note(standing, onlyShadow);
                counters.forEach(counter -> counter.accept(standing.group(), onlyShadow));
            }

            @Override
            public void wake() {
                ticks.wake();
            }
        });
    }

    public void start() {
        ticks.start();
    }

    public Overload overload() {
        return overload;
    }

    /** The counter hears each shed request's group, and whether it was only a shadow. */
    public void count(BiConsumer<String, Boolean> counter) {
        counters.add(counter);
    }

    /** Whom the instance is shedding and why, by route patterns, plans and masked ids. Empty if nobody. */
    public synchronized String report() {
        Episode current = episode;
        return current == null
                ? ""
                : (current.shadow ? "Would have shed" : "Shed") + " in " + seconds(current) + " s: " + current.whom()
                        + ". " + current.why;
    }

    /** In earnest, and not as a shadow. */
    public synchronized boolean isShedding() {
        return episode != null && !episode.shadow;
    }

    /** Zero while there is none. */
    public int limit() {
        Evidence evidence = overload.evidence();
        return evidence == null ? 0 : evidence.limit();
    }

    public int waiting() {
        Evidence evidence = overload.evidence();
        return evidence == null ? 0 : evidence.waiting();
    }

    @Override
    public void close() {
        ticks.close();
    }

    long tick() {
        boolean busy = overload.tick();
        synchronized (this) {
            Episode current = episode;
            if (current != null && nanoTime.getAsLong() - current.lastAt > QUIET_NANOS) {
                episode = null;
                LOG.info(
                        "The overload is over after {} s. Requests {}: {}.",
                        seconds(current),
                        current.shadow ? "that would have been shed" : "shed",
                        current.whom());
            }
            return busy || episode != null ? Overload.TICK_MILLIS : IDLE_MILLIS;
        }
    }

    private synchronized void note(Standing standing, boolean shadow) {
        Episode current = episode;
        if (current == null) {
            current = new Episode(nanoTime.getAsLong(), why(overload.cause()));
            episode = current;
            LOG.warn(
                    "This instance is overloaded, and {} requests. {}",
                    shadow ? "but for shadow mode would shed" : "has begun to shed",
                    current.why);
        }
        current.shadow = shadow;
        current.lastAt = nanoTime.getAsLong();
        current.count++;
        current.byGroup.merge(standing.group(), 1L, Long::sum);
        current.caller = current.lead == 0 ? standing.label() : current.caller;
        current.lead += current.caller.equals(standing.label()) ? 1 : -1;
    }

    private static long seconds(Episode episode) {
        return TimeUnit.NANOSECONDS.toSeconds(episode.lastAt - episode.beganAt) + 1;
    }

    private static String why(@Nullable Evidence seen) {
        if (seen == null) {
            return "";
        }
        List<String> routes = seen.routes();
        return String.format(
                Locale.ROOT,
                "When it began, %s took %.0f ms against its usual %.0f ms, requests waited %.0f ms for a thread, and the backlog was %.1f s. Limited: %s%s.",
                routes.get(0),
                seen.latency() * 1e3,
                seen.baseline() * 1e3,
                seen.forThread() * 1e3,
                seen.backlog(),
                routes.stream().limit(MOST_NAMED).collect(Collectors.joining(", ")),
                routes.size() > MOST_NAMED ? " and " + (routes.size() - MOST_NAMED) + " more" : "");
    }
}
