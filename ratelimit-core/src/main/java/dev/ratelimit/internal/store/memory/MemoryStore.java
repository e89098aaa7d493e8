package dev.ratelimit.internal.store.memory;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import com.github.benmanes.caffeine.cache.RemovalCause;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.store.Bucket4jBuckets;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import java.time.Clock;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Bounded buckets in Caffeine, which keeps the keys that are used most when it has to evict. */
public final class MemoryStore extends BucketTable implements Buckets {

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
    public CompletableFuture<List<Reading>> apply(Operation operation, List<Charge> charges, StoreDeadline deadline) {
        List<Reading> readings = run(operation, charges);
        deadline.answeredAt(latest);
        return CompletableFuture.completedFuture(readings);
    }

    /** Memory neither waits nor fails, so it needs no deadline. */
    public List<Reading> run(Operation operation, List<Charge> charges) {
        long held = lock(charges);
        try {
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
            boolean month = spec.isMonth();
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
    public void clear() {
        entries.invalidateAll();
    }

    public Clock clock() {
        return clock;
    }

    @Override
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

    @Override
    Bucket open(Charge charge, long now) {
        return open(Name.bucket(charge), charge.spec(), now);
    }

    @Override
    void save(Bucket bucket, Charge charge, long now) {
        Entry entry = (Entry) bucket;
        entry.mirrored &= charge.tokens() < 0;
        long neededUntil = entry.state.neededUntil(now);
        if (neededUntil > now) {
            keep(entry, neededUntil);
        } else if (charge.spec().holdsPermits()) {
            entries.invalidate(entry.name);
        }
    }

    @Override
    Stream<BucketAlgorithm> formers(Charge charge, long now) {
        Digest owner = charge.owner();
        return charge.spec()
                .formers()
                .names()
                .get()
                .flatMap(name -> Stream.ofNullable(
                        entries.policy().getIfPresentQuietly(new Name(owner.high(), owner.low(), name))))
                .map(former -> former.state);
    }

    @Override
    long bannedUntil(Charge charge) {
        Entry ban = entries.getIfPresent(Name.ban(charge));
        return ban == null ? 0 : ban.neededUntil;
    }

    @Override
    void startBan(Charge charge, long now) {
        ban(charge, now, now + charge.spec().banMillis()).mirrored = false;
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
    private static final class Entry extends Bucket {
        final Name name;
        boolean forgettable;
        long neededUntil;
        long keptUntil = Long.MIN_VALUE;
        int weight;
        volatile boolean mirrored;

        Entry(Name name, BucketAlgorithm state) {
            super(state);
            this.name = name;
        }
    }
}
