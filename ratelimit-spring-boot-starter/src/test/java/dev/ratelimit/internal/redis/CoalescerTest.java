package dev.ratelimit.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.Mockito.doAnswer;
import static org.mockito.Mockito.mock;

import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.WaitClock;
import dev.ratelimit.internal.support.Waiter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class CoalescerTest {

    private static final List<Reading> FITS = List.of(new Reading(Reading.Status.FITS, 0, 0, 0));

    private final WaitClock clock = new WaitClock();
    private final List<List<List<QueuedCall>>> rounds = new ArrayList<>();
    private final Map<QueuedCall, CompletableFuture<List<List<Reading>>>> replyByFirstCall = new HashMap<>();
    private final Coalescer coalescer = new Coalescer(this::send, clock);

    @Test
    void queuedCallsOfManySlotsShareARoundAndFailApart() {
        QueuedCall first = submit(1);
        submit(2);
        QueuedCall third = submit(3);
        QueuedCall fourth = submit(4);
        QueuedCall fifth = submit(3);
        assertThat(rounds).hasSize(2);

        replyByFirstCall.get(first).complete(List.of(FITS));
        assertThat(rounds.get(2)).containsExactlyInAnyOrder(List.of(third, fifth), List.of(fourth));

        replyByFirstCall.get(fourth).completeExceptionally(StoreException.timeout());
        replyByFirstCall.get(third).complete(List.of(FITS, FITS));
        assertThat(fourth.answer()).isCompletedExceptionally();
        assertThat(fifth.answer()).isCompletedWithValue(FITS);

        // The round has given its place back once, and not once for each batch.
        submit(5);
        submit(6);
        assertThat(rounds).hasSize(4);
    }

    @Test
    void anEventLoopsCallsShareARoundAndHoldUpNobodyMeanwhile() {
        List<Runnable> tasks = new ArrayList<>();
        Waiter loop = mock(Waiter.class);
        doAnswer(sent -> tasks.add(sent.getArgument(0))).when(loop).send(any());

        QueuedCall first = submit(1, loop);
        QueuedCall second = submit(1, loop);
        assertThat(rounds).isEmpty();
        tasks.forEach(Runnable::run);
        assertThat(rounds).containsExactly(List.of(List.of(first, second)));

        QueuedCall onABusyLoop = submit(1, loop);
        QueuedCall elsewhere = submit(1);
        assertThat(rounds.get(1)).containsExactly(List.of(onABusyLoop, elsewhere));
    }

    private QueuedCall submit(int slot) {
        return submit(slot, Waiter.BLOCKING);
    }

    private QueuedCall submit(int slot, Waiter waiter) {
        Charge charge =
                new Charge(Key.SHARED.digest(), BucketSpec.of("rule", Algorithm.TOKEN_BUCKET, Limit.perMonth(1)), 1);
        QueuedCall call =
                new QueuedCall(Operation.TAKE, List.of(charge), slot, clock.now() + 1, new CompletableFuture<>());
        coalescer.submit("master", call, waiter);
        return call;
    }

    private List<CompletableFuture<List<List<Reading>>>> send(List<List<QueuedCall>> batches) {
        rounds.add(batches);
        return batches.stream()
                .map(batch -> replyByFirstCall.computeIfAbsent(batch.get(0), call -> new CompletableFuture<>()))
                .toList();
    }
}
