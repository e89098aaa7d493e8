package dev.ratelimit.internal.redis;

import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.WaitClock;
import dev.ratelimit.internal.support.Waiter;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;

/**
 * Lets concurrent calls share a round trip, with no timer: a call is sent at once unless two rounds are already under way
 * in its lane, and whatever queued meanwhile goes in the next. A round has a batch for each Cluster slot.
 */
final class Coalescer {

    // Two, so that Redis works on one while the other travels.
    private static final int ROUNDS_IN_FLIGHT = 2;
    // About a millisecond of Redis's time.
    private static final int HEAVIEST_ROUND = 128;
    private static final int MOST_CALLS = 10_000;

    private final Sender sender;
    private final WaitClock clock;
    private final Map<Object, Lane> lanes = new ConcurrentHashMap<>();
    private final AtomicInteger unanswered = new AtomicInteger();

    /** Sends a round. */
    interface Sender {
        /** Gives for each batch its calls' readings, in order. */
        List<CompletableFuture<List<List<Reading>>>> send(List<List<QueuedCall>> batches);
    }

    Coalescer(Sender sender, WaitClock clock) {
        this.clock = clock;
        this.sender = sender;
    }

    /** Only calls of one lane share a round, or wait for one another. */
    void submit(Object laneId, QueuedCall call, Waiter waiter) {
        if (unanswered.incrementAndGet() > MOST_CALLS) {
            unanswered.decrementAndGet();
            call.answer().completeExceptionally(StoreException.queueFull());
            return;
        }
        Lane lane = lanes.computeIfAbsent(laneId, id -> new Lane());
        if (lane.add(call)) {
            // It takes a sender's place only then, or a busy event loop would hold up everyone's calls.
            waiter.send(() -> {
                if (lane.join()) {
                    sendNext(lane);
                }
            });
        }
    }

    /** Fails the calls that have not been sent. */
    void close() {
        lanes.values().forEach(lane -> fail(lane.drain(), StoreException.closed()));
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The callback handles both outcomes.
    private void sendNext(Lane lane) {
        List<QueuedCall> late = new ArrayList<>(0);
        List<QueuedCall> round = lane.next(late);
        if (!late.isEmpty()) {
            fail(late, StoreException.timeout().asUnapplied());
        }
        if (round.isEmpty()) {
            return;
        }
        List<List<QueuedCall>> batches = round.get(0).slot() == QueuedCall.ANY_SLOT
                ? List.of(round)
                : List.copyOf(round.stream()
                        .collect(Collectors.groupingBy(QueuedCall::slot))
                        .values());
        List<CompletableFuture<List<List<Reading>>>> replies = send(batches);
        AtomicBoolean underWay = new AtomicBoolean(true);
        for (int i = 0; i < batches.size(); i++) {
            List<QueuedCall> batch = batches.get(i);
            replies.get(i).whenComplete((answers, failure) -> {
                if (failure != null) {
                    fail(batch, RedisErrors.explain(failure));
                }
                // Waking the callers takes about as long as Redis does, so it gets the next round first.
                if (underWay.getAndSet(false)) {
                    sendNext(lane);
                }
                if (failure == null) {
                    answer(batch, answers);
                }
            });
        }
    }

    private List<CompletableFuture<List<List<Reading>>>> send(List<List<QueuedCall>> batches) {
        try {
            return sender.send(batches);
        } catch (RuntimeException e) {
            return Collections.nCopies(batches.size(), CompletableFuture.failedFuture(e));
        }
    }

    private void answer(List<QueuedCall> calls, List<List<Reading>> answers) {
        unanswered.addAndGet(-calls.size());
        for (int i = 0; i < calls.size(); i++) {
            calls.get(i).answer().complete(answers.get(i));
        }
    }

    private void fail(List<QueuedCall> calls, StoreException failure) {
        unanswered.addAndGet(-calls.size());
        calls.forEach(call -> call.answer().completeExceptionally(failure));
    }

    private final class Lane {
        private final Queue<QueuedCall> queue = new ArrayDeque<>(2);
        private int senders;

        /** Whether it needs a sender. If all are under way, the first to be answered takes it. */
        synchronized boolean add(QueuedCall call) {
            queue.add(call);
            return senders < ROUNDS_IN_FLIGHT;
        }

        /** Whether the caller has become a sender, which it stays until {@link #next} is empty. */
        synchronized boolean join() {
            if (senders == ROUNDS_IN_FLIGHT || queue.isEmpty()) {
                return false;
            }
            senders++;
            return true;
        }

        /** Calls that nobody waits for any more go to {@code late}: they were decided without Redis. */
        synchronized List<QueuedCall> next(List<QueuedCall> late) {
            List<QueuedCall> round = new ArrayList<>(Math.min(queue.size(), HEAVIEST_ROUND));
            long now = clock.now();
            long weight = 0;
            while (weight < HEAVIEST_ROUND && !queue.isEmpty()) {

                QueuedCall call = queue.remove();
                if (now - call.deadline() > 0) {
                    late.add(call);
                } else {
                    round.add(call);
                    weight += call.weight();
                }
            }
            if (round.isEmpty()) {
                senders--;
            }
            return round;
        }

        synchronized List<QueuedCall> drain() {
            List<QueuedCall> calls = List.copyOf(queue);
            queue.clear();
            return calls;
        }
    }
}
