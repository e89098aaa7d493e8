package dev.ratelimit.internal.store.memory;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import com.github.benmanes.caffeine.cache.RemovalCause;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.store.Bucket4jBuckets;
import dev.ratelimit.internal.store.BucketStore;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Operation;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.Reading.Status;
import dev.ratelimit.internal.store.StoreDeadline;
import java.time.Clock;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** Bounded buckets in Caffeine, which keeps the keys that are used most when it has to evict. */
public final class MemoryStore implements BucketStore, Buckets {

    // One bit of a long each, so that a call's locks are a set that is always taken in the same order.
    private static final int STRIPES = Long.SIZE;
    // An entry outlives its need by this much or a quarter, so that a busy bucket's expiry is rarely renewed.
    private static final long SLACK_MILLIS = 10_000;

    private final Clock clock;
    private final Cache<Name, Entry> entries;
    private final ReentrantLock[] locks = new ReentrantLock[STRIPES];
    private final LongAdder evictions = new LongAdder();
    private final long halfFull;
    private volatile boolean overflowed;
    // The cache goes by this, since reading the clock takes as long as charging a bucket.
    private volatile long latest;

    public MemoryStore(long maxBuckets, Clock clock) {
        this.clock = clock;
        latest = clock.millis();
        halfFull = maxBuckets / 2;
        Arrays.setAll(locks, stripe -> new ReentrantLock());
        entries = Caffeine.newBuilder()
                .maximumWeight(maxBuckets)
                // Capped, or a small store would evict a large log at once, and forget what it counted.
                .weigher((Name name, Entry entry) -> (int) Math.min(entry.weight, 1 + maxBuckets / 8))
                .executor(Runnable::run)
                .ticker(() -> latest * Bucket4jBuckets.NANOS_PER_MILLI)
                .expireAfter(Expiry.<Name, Entry>writing((name, entry) -> Duration.ofMillis(entry.keptUntil - latest)))
                .evictionListener(this::countEviction)
                .build();
    }

    @Override
    public CompletableFuture<List<Reading>> apply(Operation operation, List<Charge> charges, long deadline) {
        return CompletableFuture.completedFuture(run(operation, charges));
    }

    @Override
    public CompletableFuture<List<Reading>> apply(Operation operation, List<Charge> charges, StoreDeadline deadline) {
        List<Reading> readings = run(operation, charges);
        deadline.answeredAt(latest);
        return CompletableFuture.completedFuture(readings);
    }

    /** Memory neither waits nor fails, so it needs no deadline. */
    public List<Reading> run(Operation operation, List<Charge> charges) {
        long held = lock(charges);
        try {
            if (operation == Operation.RESET) {
                charges.forEach(this::forget);
            }
            return settle(operation, charges, now());
        } finally {
            unlock(held);
        }
    }

    /**
     * Sets a bucket to what another store reported of it, ban included. What was spent only here stays spent, except in a
     * month, whose count the other store is told of.
     */
    public void mirror(Charge charge, Reading reading) {
        long held = lock(List.of(charge));
        try {
            long now = now();
            BucketSpec spec = charge.spec();
            boolean month = spec.algorithm() == Algorithm.MONTH;
            Entry entry = open(Name.bucket(charge), spec, now);
            entry.state = entry.state.seenBy(Operation.TAKE, spec, now);
            entry.followsAnother = true;
            long excess =
                    spec.limit().capacity() - entry.state.spent() - (month ? reading.balance() : reading.remaining());
            if (excess > 0) {
                entry.state.adopt(spec, now);
                entry.state.spend(excess, 0, now);
                entry.mirrored = true;
                keep(entry, entry.state.neededUntil(now));
            } else if (entry.mirrored || month) {
                entry.state.refund(-excess, 0, now);
            }
            if (!reading.fits() && spec.banMillis() > 0) {
                ban(charge, now, now + Math.min(reading.waitMillis(), spec.banMillis())).mirrored = true;
            } else if (entry.mirrored && spec.banMillis() > 0) {
                entries.invalidate(Name.ban(charge));
            }
        } finally {
            unlock(held);
        }
    }

    /** Drops the rates and bans that are no {@link #mirror} copies. */
    public void forgetOwnCounts() {
        entries.asMap().values().removeIf(entry -> !entry.mirrored && entry.forgettable);
    }

    /** Whether this bucket holds a {@link #mirror} copy, with nothing taken from it here since. */
    public boolean hasMirrored(Charge charge) {
        Entry entry = entries.estimatedSize() == 0 ? null : entries.policy().getIfPresentQuietly(Name.bucket(charge));
        return entry != null && entry.mirrored;
    }

    @Override
    public boolean spansOwners() {
        return true;
    }

    @Override
    public void clear() {
        entries.invalidateAll();
    }

    public Clock clock() {
        return clock;
    }

    /** Drops the bucket or ban of this name. */
    public void forget(Digest owner, String name) {
        entries.invalidate(new Name(owner.high(), owner.low(), name));
    }

    /** Buckets dropped for lack of room before they were full again. */
    public long evictions() {
        return evictions.sum();
    }

    public long size() {
        now();
        entries.cleanUp();
        return entries.estimatedSize();
    }

    private List<Reading> settle(Operation operation, List<Charge> charges, long now) {
        Entry[] opened = new Entry[charges.size()];
        BucketAlgorithm[] states = new BucketAlgorithm[charges.size()];
        Reading[] readings = new Reading[charges.size()];
        boolean allFit = true;
        for (int i = 0; i < opened.length; i++) {
            Charge charge = charges.get(i);
            opened[i] = open(Name.bucket(charge), charge.spec(), now);
            if (opened[i].state instanceof MonthCounter month
                    && !opened[i].followsAnother
                    && month.mayLackFormerCounts(charge.spec(), now)) {
                takeOverFormers(opened[i], charge, now);
            }
            states[i] = opened[i].state.seenBy(operation, charge.spec(), now);
            readings[i] =
                    operation == Operation.ADJUST ? new Reading(Status.FITS, 0, 0, 0) : judge(charge, states[i], now);
            allFit &= readings[i].fits();
        }
        for (int i = 0; i < opened.length; i++) {
            Charge charge = charges.get(i);
            BucketAlgorithm state = states[i];
            long wait = readings[i].waitMillis();
            boolean taking = operation == Operation.TAKE;
            if (charge.tokens() != 0 && (taking ? allFit : operation == Operation.ADJUST)) {
                spend(charge, state, taking, now);
                save(opened[i], charge, state, now);
            } else if (taking
                    && readings[i].status() == Status.EXHAUSTED
                    && charge.spec().banMillis() > 0) {
                ban(charge, now, now + charge.spec().banMillis()).mirrored = false;
                wait = Math.max(wait, charge.spec().banMillis());
            }
            readings[i] = new Reading(
                    readings[i].status(),
                    charge.spec().limit().capacity() - state.spent(),
                    wait,
                    state.millisUntilSpent(0, now));
        }
        return Arrays.asList(readings);
    }

    private void forget(Charge charge) {
        entries.invalidateAll(List.of(Name.bucket(charge), Name.ban(charge)));
        charge.spec().formers().names().get().forEach(former -> forget(charge.owner(), former));
    }

    private void takeOverFormers(Entry entry, Charge charge, long now) {
        long sum = charge.spec()
                .formers()
                .names()
                .get()
                .map(name -> entries.policy()
                        .getIfPresentQuietly(
                                new Name(charge.owner().high(), charge.owner().low(), name)))
                .mapToLong(former ->
                        former != null && former.state instanceof MonthCounter month ? month.ownCount(now) : 0)
                .sum();
        if (sum > 0 && !charge.spec().isTally()) {
            entry.state = entry.state.seenBy(Operation.TAKE, charge.spec(), now);
            ((MonthCounter) entry.state).takeOver(sum);
            keep(entry, entry.state.neededUntil(now));
        }
    }

    private void save(Entry entry, Charge charge, BucketAlgorithm state, long now) {
        entry.state = state;
        entry.mirrored &= charge.tokens() < 0;
        long neededUntil = state.neededUntil(now);
        if (neededUntil > now) {
            keep(entry, neededUntil);
        } else if (charge.spec().holdsPermits()) {
            entries.invalidate(entry.name);
        }
    }

    private static void spend(Charge charge, BucketAlgorithm state, boolean admitted, long now) {
        if (admitted) {
            state.adopt(charge.spec(), now);
        }
        if (charge.tokens() > 0) {
            state.spend(charge.tokens(), charge.permit(), now);
        } else {
            // An age is the difference of two rounded times, so it can be a millisecond too high.
            state.refund(-charge.tokens(), charge.permit(), now - Math.max(0, charge.ageMillis() - 1));
        }
    }

    /** Only the status and the wait; the rest depends on what the call's other charges say. */
    private Reading judge(Charge charge, BucketAlgorithm state, long now) {
        BucketSpec spec = charge.spec();
        long turn = 0;
        long retry = 0;
        if (charge.tokens() > 0) {
            long untilRoom = state.millisUntilSpent(spec.limit().capacity() - charge.tokens(), now);
            // In a queue, a request leaves when all before it have, and needs a place meanwhile.
            boolean queue = spec.algorithm() == Algorithm.LEAKY_BUCKET;
            turn = queue ? state.millisUntilSpent(0, now) : untilRoom;
            retry = Math.max(queue ? untilRoom : 0, turn - charge.maxWaitMillis());
        }
        Entry ban = spec.banMillis() > 0 ? entries.getIfPresent(Name.ban(charge)) : null;
        if (ban != null && ban.neededUntil > now) {
            return new Reading(Status.BANNED, 0, Math.max(retry, ban.neededUntil - now), 0);
        }
        return retry > 0 ? new Reading(Status.EXHAUSTED, 0, retry, 0) : new Reading(Status.FITS, 0, turn, 0);
    }

    private Entry open(Name name, BucketSpec spec, long now) {
        // Recording a use is a third of a check's time, and matters only when something may have to be evicted.
        Entry entry = overflowed || entries.estimatedSize() >= halfFull
                ? entries.getIfPresent(name)
                : entries.policy().getIfPresentQuietly(name);
        if (entry == null) {
            entry = new Entry(name, fresh(spec, now));
            entry.forgettable = spec.limit().kind() == Limit.Kind.RATE;
        }
        entry.state.advance(now);
        return entry;
    }

    private Entry ban(Charge charge, long now, long until) {
        Entry ban = open(Name.ban(charge), charge.spec(), now);
        ban.forgettable = true;
        keep(ban, until);
        return ban;
    }

    private void keep(Entry entry, long neededUntil) {
        entry.neededUntil = neededUntil;
        if (neededUntil > entry.keptUntil || entry.weight != entry.state.weight()) {
            entry.weight = entry.state.weight();
            entry.keptUntil = neededUntil + Math.max(SLACK_MILLIS, (neededUntil - latest) / 4);
            entries.put(entry.name, entry);
        }
    }

    private void countEviction(@Nullable Name name, @Nullable Entry entry, RemovalCause cause) {
        if (cause == RemovalCause.SIZE) {
            overflowed = true;
            if (entry != null && entry.neededUntil > latest) {
                evictions.increment();
            }
        }
    }

    private long now() {
        long now = clock.millis();
        // Written only when it changes, so that the cores can share it.
        if (now != latest) {
            latest = now;
        }
        return now;
    }

    private long lock(List<Charge> charges) {
        long stripes = 0;
        for (Charge charge : charges) {
            stripes |= 1L << charge.owner().stripe(STRIPES);
        }
        for (long left = stripes; left != 0; left &= left - 1) {
            locks[Long.numberOfTrailingZeros(left)].lock();
        }
        return stripes;
    }

    private void unlock(long stripes) {
        for (long left = stripes; left != 0; left &= left - 1) {
            locks[Long.numberOfTrailingZeros(left)].unlock();
        }
    }

    private record Name(long high, long low, String bucket) {

        static Name bucket(Charge charge) {
            return new Name(
                    charge.owner().high(), charge.owner().low(), charge.spec().name());
        }

        static Name ban(Charge charge) {
            return new Name(
                    charge.owner().high(), charge.owner().low(), charge.spec().banName());
        }
    }

    /** A bucket, needed until it is full, or a ban, needed until it ends. */
    private static final class Entry {
        final Name name;
        BucketAlgorithm state;
        boolean forgettable;
        // The other store has taken over the former counts already.
        boolean followsAnother;
        long neededUntil;
        long keptUntil = Long.MIN_VALUE;
        int weight;
        volatile boolean mirrored;

        Entry(Name name, BucketAlgorithm state) {
            this.name = name;
            this.state = state;
        }
    }

    private static BucketAlgorithm fresh(BucketSpec spec, long now) {
        return switch (spec.algorithm()) {
            case TOKEN_BUCKET, FIXED_WINDOW, LEAKY_BUCKET -> new TokenBucket(spec, now);
            case MONTH -> new MonthCounter();
            case PERMITS -> new PermitSet();
            case SLIDING_LOG -> new SlidingLog(spec.limit().periodMillis());
            case SLIDING_COUNTER -> new SlidingCounter(spec.limit().periodMillis());
        };
    }
}
