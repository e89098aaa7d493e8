package dev.ratelimit.internal.subscription;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.store.SharedAnswers;
import dev.ratelimit.internal.support.Notices;
import dev.ratelimit.internal.support.Threads;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * When the application last said that its record of each client, or of each account, had changed. Word goes to the other
 * instances, and to the store for those that have yet to start.
 */
final class Refreshes implements AutoCloseable {

    private static final int MOST = 100_000;
    private static final long REPLY_NANOS = TimeUnit.SECONDS.toNanos(10);

    private final Cache<Digest, Long> times =
            Caffeine.newBuilder().maximumSize(MOST).executor(Runnable::run).build();
    private final AtomicLong count = new AtomicLong();
    private final String sender = UUID.randomUUID() + " ";
    private final String topic;
    private final Notices notices;
    private final SharedAnswers shared;
    private final LongSupplier nanoTime;

    // What a store that was away has yet to hear. The value tells a later refresh from the one that is being sent.
    private final Map<Digest, Object> unsent = new ConcurrentHashMap<>();
    private final Executor later = Threads.later("answers", 200);
    private final AtomicBoolean resending = new AtomicBoolean();
    private volatile boolean closed;

    Refreshes(String topic, Notices notices, SharedAnswers shared, LongSupplier nanoTime) {
        this.topic = topic;
        this.notices = notices;
        this.shared = shared;
        this.nanoTime = nanoTime;

        notices.on(topic, notice -> {
            Digest id = Digest.ofHandle(notice.substring(notice.indexOf(' ') + 1));
            if (id != null && !notice.startsWith(sender)) {
                note(id, nanoTime.getAsLong());
            }
        });
    }

    /** If the store is away, it and the other instances are told when it is back. */
    @SuppressWarnings("FutureReturnValueIgnored") // The callback handles both outcomes.
    void announce(Digest id) {
        note(id, nanoTime.getAsLong());
        notices.send(topic, sender + id.handle());
        shared.outdate(id).whenComplete((marked, failure) -> {
            if ((failure != null || !marked) && unsent.size() < MOST) {
                unsent.put(id, new Object());
                resendLater();
            }
        });
    }

    void note(Digest id, long at) {
        times.asMap().merge(id, at, (old, next) -> old - next > 0 ? old : next);
        count.incrementAndGet();
    }

    /** Rises once each refresh can be seen. */
    long count() {
        return count.get();
    }

    @Nullable
    Long at(Digest id) {
        return times.getIfPresent(id);
    }

    /** When it was refreshed; null unless that was at this time or later. */
    @Nullable
    Long since(Digest id, long nanos) {
        Long at = at(id);
        return at != null && at - nanos >= 0 ? at : null;
    }

    /** A lookup that began then has answered, which settles any refresh before it. */
    void settle(Digest id, long askedAt) {
        times.asMap().computeIfPresent(id, (same, at) -> at - askedAt >= 0 ? at : null);
    }

    void forget() {
        times.invalidateAll();
    }

    @Override
    public void close() {
        closed = true;
    }

    private void resend() {
        for (Map.Entry<Digest, Object> each : Map.copyOf(unsent).entrySet()) {
            CompletableFuture<Boolean> marked = shared.outdate(each.getKey());
            if (!Threads.completes(marked, REPLY_NANOS) || !marked.join()) {
                break;
            }
            unsent.remove(each.getKey(), each.getValue());
            notices.send(topic, sender + each.getKey().handle());
        }
        resending.set(false);
        resendLater();
    }

    private void resendLater() {
        if (!unsent.isEmpty() && !closed && !resending.getAndSet(true)) {
            later.execute(this::resend);
        }
    }
}
