package dev.ratelimit.internal.store.redis;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.redis.LuaScript;
import dev.ratelimit.internal.redis.RedisErrors;
import dev.ratelimit.internal.redis.RedisLink;
import dev.ratelimit.internal.store.BucketStore;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Operation;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.internal.store.WaitClock;
import dev.ratelimit.internal.support.Causes;
import java.time.Clock;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.redisson.api.RScript;
import org.redisson.client.RedisTryAgainException;
import org.redisson.client.codec.ByteArrayCodec;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Checks all of a call's buckets in one atomic round trip, on Redis's clock. */
public final class RedisStore implements BucketStore {

    static final String[] FILES = {
        "clock.lua", "bucket.lua", "sliding-log.lua", "sliding-counter.lua", "month.lua", "permits.lua", "calls.lua"
    };

    private static final Logger LOG = LoggerFactory.getLogger(RedisStore.class);
    private static final int MOST_SIGHTINGS = 200_000;
    private static final long ONE_LOSS_NANOS = TimeUnit.SECONDS.toNanos(10);
    private static final Executor SOON = CompletableFuture.delayedExecutor(5, TimeUnit.MILLISECONDS, Runnable::run);

    private static final Pattern CROSSSLOT = Pattern.compile("^(?:ERR )?CROSSSLOT");

    // Redis checks the slots before it runs a script, so a call that fails with this has charged nothing.
    private final StoreException severalSlots =
            new StoreException(StoreException.Kind.ERROR, "a call's keys lie in several Cluster slots").asUnapplied();
    private final RedisLink redis;
    private final StoreKeys keys;
    private final @Nullable Clock clock;
    private final LuaScript script;
    private final Coalescer coalescer;
    private final Sightings sightings = new Sightings(MOST_SIGHTINGS);
    private final Tidier tidier;

    private volatile long foundLossAt = System.nanoTime() - ONE_LOSS_NANOS;
    private volatile boolean refusedSeveralSlots;

    /** The lane of one master's heavy calls, which would starve the ordinary ones if they queued together. */
    private record HeavyLane(int master) {}

    /** With no clock it uses Redis's own, which is what lets a fleet agree. Tests pass one. */
    public RedisStore(RedisLink redis, StoreKeys keys, @Nullable Clock clock) {
        this.redis = redis;
        this.keys = keys;
        this.clock = clock;
        coalescer = new Coalescer(this::send, redis.waitClock());
        script = LuaScript.pipelined(redis, ByteArrayCodec.INSTANCE, RedisStore.class, FILES);
        tidier = new Tidier(redis, keys, clock);
        redis.onPossibleDataLoss(() -> sightings.doubt(now()));
    }

    /** The charges that have Redis put back the months that this instance has seen. They cost nothing. */
    public Iterator<Charge> reminders() {
        return sightings.reminders(now());
    }

    /** Says that keys without a TTL are being written. */
    public void sweepDaily() {
        tidier.sweepDaily();
    }

    @Override
    public CompletableFuture<List<Reading>> apply(Operation operation, List<Charge> charges, long deadline) {
        if (spansOwners()) {
            return submit(operation, charges, QueuedCall.ANY_SLOT, deadline)
                    .exceptionallyCompose(failure -> severalSlots.equals(StoreException.of(failure))
                            ? apply(operation, charges, deadline)
                            : CompletableFuture.failedFuture(failure));
        }
        Digest owner = charges.get(0).owner();
        return charges.stream().allMatch(charge -> charge.owner().equals(owner))
                ? submit(operation, charges, slot(owner), deadline)
                : CompletableFuture.failedFuture(severalSlots);
    }

    /** A Cluster behind one address looks like one server, until it refuses a script whose keys are in several slots. */
    @Override
    public boolean spansOwners() {
        return !refusedSeveralSlots && !redis.isKnownToBeACluster();
    }

    @Override
    public WaitClock waitClock() {
        return redis.waitClock();
    }

    @Override
    public int serverOf(Digest owner) {
        return redis.serverOf(owner.toString());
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
            Operation operation, List<Charge> charges, int slot, long deadline) {
        QueuedCall call = new QueuedCall(operation, charges, slot, deadline, new CompletableFuture<>());
        try {
            coalescer.submit(call.isHeavy() ? heavyLane(slot) : slot, call);
        } catch (RuntimeException noMaster) {
            call.answer().completeExceptionally(RedisErrors.explain(noMaster));
        }
        return call.answer();
    }

    private HeavyLane heavyLane(int slot) {
        return new HeavyLane(slot == QueuedCall.ANY_SLOT ? 0 : redis.masterOf(slot));
    }

    private CompletableFuture<List<List<Reading>>> send(List<QueuedCall> calls) {
        Batch batch = new Batch(calls, keys, clock, sightings, this::serverOf);
        if (batch.hasLastingMonths()) {
            tidier.sweepDaily();
        }
        return script.<Object>run(RScript.ReturnType.VALUE, batch.keys(), batch.arguments())
                .thenApply(reply -> read(batch, reply))
                .exceptionallyCompose(
                        failure -> isCrossSlot(failure) ? noteSlots() : sendAgainIfMoving(calls, failure));
    }

    private <T> CompletableFuture<T> noteSlots() {
        refusedSeveralSlots = true;
        return CompletableFuture.failedFuture(severalSlots);
    }

    private List<List<Reading>> read(Batch batch, @Nullable Object reply) {
        try {
            List<List<Reading>> readings = batch.read(reply instanceof byte[] bytes ? bytes : new byte[0]);
            if (batch.foundLoss()) {
                noteLoss();
            }
            return readings;
        } catch (StoreException anothersReply) {
            redis.closePipelines();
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

    /** While a slot moves, Redis turns away a script whose keys are on both sides. It has not run, so it may be resent. */
    private CompletableFuture<List<List<Reading>>> sendAgainIfMoving(List<QueuedCall> calls, Throwable failure) {
        if (Causes.find(failure, RedisTryAgainException.class).isEmpty()) {
            return CompletableFuture.failedFuture(failure);
        }
        long turnedAway = System.nanoTime();
        return CompletableFuture.supplyAsync(() -> calls, SOON)
                .whenComplete((again, never) -> waitClock().count(turnedAway, System.nanoTime()))
                .thenCompose(again -> again.stream()
                                .allMatch(call -> call.deadline() - waitClock().now() > 0)
                        ? send(again)
                        : CompletableFuture.failedFuture(
                                StoreException.timeout().asUnapplied()));
    }

    private static boolean isCrossSlot(Throwable failure) {
        return Causes.of(failure)
                .anyMatch(cause ->
                        CROSSSLOT.matcher(String.valueOf(cause.getMessage())).find());
    }

    private static int slot(Digest owner) {
        return RedisLink.slotOf(owner.toString());
    }

    private long now() {
        return clock == null ? System.currentTimeMillis() : clock.millis();
    }
}
