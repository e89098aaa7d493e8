package dev.ratelimit.internal.store.redis;

import dev.ratelimit.internal.redis.RedisErrors;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.WaitClock;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;

/**
 * Lets concurrent calls share a round trip, with no timer: a call is sent at once unless two batches are already under
 * way in its lane, and whatever queued meanwhile goes in the next.
 */
final class Coalescer {

    // Two, so that Redis works on one while the other travels.
    private static final int BATCHES_IN_FLIGHT = 2;
    // About a millisecond of Redis's time.
    private static final int HEAVIEST_BATCH = 128;
    private static final int MOST_CALLS = 10_000;

    private final Function<List<QueuedCall>, CompletableFuture<List<List<Reading>>>> sender;
    private final WaitClock clock;
    private final Map<Object, Lane> lanes = new ConcurrentHashMap<>();
    private final AtomicInteger unanswered = new AtomicInteger();

    /** The sender gives each call's readings, in order. */
    Coalescer(Function<List<QueuedCall>, CompletableFuture<List<List<Reading>>>> sender, WaitClock clock) {
        this.clock = clock;
        this.sender = sender;
    }

    /** Only calls of one lane share a batch, or wait for one another. */
    void submit(Object laneId, QueuedCall call) {
        if (unanswered.incrementAndGet() > MOST_CALLS) {
            unanswered.decrementAndGet();
            call.answer().completeExceptionally(StoreException.queueFull());
            return;
        }
        Lane lane = lanes.computeIfAbsent(laneId, id -> new Lane());
        if (lane.add(call)) {
            sendNext(lane);
        }
    }

    /** Fails the calls that have not been sent. */
    void close() {
        lanes.values().forEach(lane -> fail(lane.drain(), StoreException.closed()));
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The callback handles both outcomes.
    private void sendNext(Lane lane) {
        List<QueuedCall> late = new ArrayList<>(0);
        List<QueuedCall> batch = lane.next(late);
        if (!late.isEmpty()) {
            fail(late, StoreException.timeout().asUnapplied());
        }
        if (batch.isEmpty()) {
            return;
        }
        CompletableFuture.completedFuture(batch).thenCompose(sender).whenComplete((answers, failure) -> {
            if (failure != null) {
                fail(batch, RedisErrors.explain(failure));
                sendNext(lane);
                return;
            }
            unanswered.addAndGet(-batch.size());
            // Waking the callers takes about as long as Redis does, so it gets the next batch first.
            sendNext(lane);
            for (int i = 0; i < batch.size(); i++) {
                batch.get(i).answer().complete(answers.get(i));
            }
        });
    }

    private void fail(List<QueuedCall> calls, StoreException failure) {
        unanswered.addAndGet(-calls.size());
        calls.forEach(call -> call.answer().completeExceptionally(failure));
    }

    private final class Lane {
        private final Queue<QueuedCall> queue = new ArrayDeque<>(2);
        private int senders;

        /** Whether the caller has become a sender, which it stays until {@link #next} is empty. */
        synchronized boolean add(QueuedCall call) {
            queue.add(call);
            if (senders == BATCHES_IN_FLIGHT) {
                return false;
            }
            senders++;
            return true;
        }

        /** Calls that nobody waits for any more go to {@code late}: they were decided without Redis. */
        synchronized List<QueuedCall> next(List<QueuedCall> late) {
            List<QueuedCall> batch = new ArrayList<>(Math.min(queue.size(), HEAVIEST_BATCH));
            long now = clock.now();
            long weight = 0;
            while (weight < HEAVIEST_BATCH && !queue.isEmpty()) {
                if (!batch.isEmpty() && batch.get(0).slot() != queue.element().slot()) {
                    break;
                }
                QueuedCall call = queue.remove();
                if (now - call.deadline() > 0) {
                    late.add(call);
                } else {
                    batch.add(call);
                    weight += call.weight();
                }
            }
            if (batch.isEmpty()) {
                senders--;
            }
            return batch;
        }

        synchronized List<QueuedCall> drain() {
            List<QueuedCall> calls = List.copyOf(queue);
            queue.clear();
            return calls;
        }
    }
}
