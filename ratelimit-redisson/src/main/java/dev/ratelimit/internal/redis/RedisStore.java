package dev.ratelimit.internal.redis;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.internal.store.WaitClock;
import dev.ratelimit.internal.support.Causes;
import dev.ratelimit.internal.support.Threads;
import dev.ratelimit.internal.support.Waiter;
import java.time.Clock;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.redisson.client.RedisTryAgainException;
import org.redisson.client.codec.ByteArrayCodec;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Checks all of a call's buckets in one atomic round trip, on Redis's clock. */
public final class RedisStore implements Buckets {

    static final String[] FILES = {
        "clock.lua",
        "batch.lua",
        "bucket.lua",
        "month.lua",
        "passes.lua",
        "sliding-log.lua",
        "sliding-counter.lua",
        "permits.lua",
        "calls.lua"
    };

    private static final Logger LOG = LoggerFactory.getLogger(RedisStore.class);
    private static final int MOST_SIGHTINGS = 200_000;
    private static final long ONE_LOSS_NANOS = TimeUnit.SECONDS.toNanos(10);
    private static final Executor SOON = Threads.after(5);

    private static final Pattern CROSSSLOT = Pattern.compile("^(?:ERR )?CROSSSLOT");

    // Redis checks the slots before it runs a script, so a call that fails with this has charged nothing.
    private final StoreException severalSlots =
            new StoreException(StoreException.Kind.ERROR, "a call's keys lie in several Cluster slots").asUnapplied();
    // So does a call whose keys are on both sides of a slot that is moving.
    private final StoreException moving =
            new StoreException(StoreException.Kind.ERROR, "a Cluster slot is moving").asUnapplied();

    private final RedisLink redis;
    private final StoreKeys keys;
    private final @Nullable Clock clock;
    private final LuaScript script;
    private final Coalescer coalescer;
    private final Sightings sightings = new Sightings(MOST_SIGHTINGS);
    private final Tidier tidier;

    private volatile long foundLossAt = System.nanoTime() - ONE_LOSS_NANOS;
    private volatile boolean refusedSeveralSlots;

    /** Heavy calls would starve the ordinary ones if they queued together. */
    private record Lane(int master, boolean hasSlots, boolean heavy) {}

    /** With no clock it uses Redis's own, which is what lets a fleet agree. Tests pass one. */
    public RedisStore(RedisLink redis, StoreKeys keys, @Nullable Clock clock) {
        this.redis = redis;
        this.keys = keys;
        this.clock = clock;
        coalescer = new Coalescer(this::send, redis.waitClock());
        script = LuaScript.pipelined(redis, ByteArrayCodec.INSTANCE, FILES);
        tidier = new Tidier(redis, keys, clock);
        redis.onPossibleDataLoss(() -> sightings.doubt(now()));
    }

    /** The charges that have Redis put back the months that this instance has seen. They cost nothing. */
    Iterator<Charge> reminders() {
        return sightings.reminders(now());
    }

    @Override
    public void onDataLoss(Consumer<Supplier<Iterator<Charge>>> action) {
        redis.onPossibleDataLoss(() -> action.accept(this::reminders));
    }

    /** Says that keys without a TTL are being written. */
    void sweepDaily() {
        tidier.sweepDaily();
    }

    @Override
    public CompletableFuture<List<Reading>> apply(Operation operation, List<Charge> charges, StoreDeadline deadline) {
        return route(operation, charges, deadline.sendBy(), deadline.waiter());
    }

    private CompletableFuture<List<Reading>> route(
            Operation operation, List<Charge> charges, long deadline, Waiter waiter) {
        if (spansOwners()) {
            return submit(operation, charges, QueuedCall.ANY_SLOT, deadline, waiter);
        }
        Digest owner = charges.get(0).owner();
        for (Charge charge : charges) {
            if (!charge.owner().equals(owner)) {
                return CompletableFuture.failedFuture(severalSlots);
            }
        }
        return submit(operation, charges, slot(owner), deadline, waiter);
    }

    /** A Cluster behind one address looks like one server, until it refuses a script whose keys are in several slots. */
    @Override
    public boolean spansOwners() {
        return !refusedSeveralSlots && !redis.internals().isKnownToBeACluster();
    }

    @Override
    public WaitClock waitClock() {
        return redis.waitClock();
    }

    @Override
    public int serverOf(Digest owner) {
        // Without slots, every key is on the one master.
        return redis.serverOf(redis.internals().isKnownToBeACluster() ? owner.toString() : "");
    }

    @Override
    public void clear() {
        tidier.resetAll();
    }

    @Override
    public void close() {
        coalescer.close();
        tidier.close();
    }

    private CompletableFuture<List<Reading>> submit(
            Operation operation, List<Charge> charges, int slot, long deadline, Waiter waiter) {
        QueuedCall call = new QueuedCall(operation, charges, slot, deadline, new CompletableFuture<>());
        try {
            boolean hasSlots = slot != QueuedCall.ANY_SLOT;
            coalescer.submit(
                    new Lane(hasSlots ? redis.internals().masterNumber(slot) : 0, hasSlots, call.isHeavy()),
                    call,
                    waiter);
        } catch (RuntimeException noMaster) {
            call.answer().completeExceptionally(RedisErrors.explain(noMaster));
        }
        return call.answer().exceptionallyCompose(failure -> againIfTurnedAway(call, failure));
    }

    private List<CompletableFuture<List<List<Reading>>>> send(List<List<QueuedCall>> round) {
        List<Batch> batches = new ArrayList<>(round.size());
        List<LuaScript.Run> runs = new ArrayList<>(round.size());
        for (List<QueuedCall> calls : round) {
            Batch batch = new Batch(calls, keys, clock, sightings, this::serverOf);
            if (batch.hasLastingMonths()) {
                tidier.sweepDaily();
            }
            batches.add(batch);
            runs.add(new LuaScript.Run(batch.keys(), Arrays.asList(batch.arguments())));
        }
        Iterator<CompletableFuture<Object>> replies = script.runAll(runs).iterator();
        List<CompletableFuture<List<List<Reading>>>> readings = new ArrayList<>(round.size());
        for (Batch batch : batches) {
            readings.add(replies.next().handle((reply, failure) -> {
                if (failure != null) {
                    throw explain(failure);
                }
                return read(batch, reply);
            }));
        }
        return readings;
    }

    private StoreException explain(Throwable failure) {
        if (isCrossSlot(failure)) {
            refusedSeveralSlots = true;
            return severalSlots;
        }
        return Causes.find(failure, RedisTryAgainException.class).isPresent() ? moving : RedisErrors.explain(failure);
    }

    private List<List<Reading>> read(Batch batch, @Nullable Object reply) {
        try {
            List<List<Reading>> readings = batch.read(reply instanceof byte[] bytes ? bytes : new byte[0]);
            if (batch.foundLoss()) {
                noteLoss();
            }
            return readings;
        } catch (StoreException anothersReply) {
            redis.internals().closePipelines();
            throw anothersReply;
        }
    }

    /** Where one month was lost, others were. Putting those back finds more losses, which belong to the same. */
    private void noteLoss() {
        long before = foundLossAt;
        foundLossAt = System.nanoTime();
        if (foundLossAt - before >= ONE_LOSS_NANOS) {
            LOG.warn(
                    "Redis has lost monthly counts, as after a restart, a failover or an eviction. This instance puts back those that it has seen.");
            redis.suspectDataLoss();
        }
    }

    private CompletableFuture<List<Reading>> againIfTurnedAway(QueuedCall call, Throwable failure) {
        StoreException cause = StoreException.of(failure);
        if (severalSlots.equals(cause) && call.slot() == QueuedCall.ANY_SLOT) {
            return route(call.operation(), call.charges(), call.deadline(), Waiter.BLOCKING);
        } else if (!moving.equals(cause)) {
            return CompletableFuture.failedFuture(failure);
        }
        long turnedAway = System.nanoTime();
        return CompletableFuture.runAsync(() -> waitClock().count(turnedAway, System.nanoTime()), SOON)
                .thenCompose(later -> route(call.operation(), call.charges(), call.deadline(), Waiter.BLOCKING));
    }

    private static boolean isCrossSlot(Throwable failure) {
        return Causes.of(failure)
                .anyMatch(cause ->
                        CROSSSLOT.matcher(String.valueOf(cause.getMessage())).find());
    }

    private static int slot(Digest owner) {
        return RedissonInternals.slotOf(owner.toString());
    }

    private long now() {
        return clock == null ? System.currentTimeMillis() : clock.millis();
    }
}
