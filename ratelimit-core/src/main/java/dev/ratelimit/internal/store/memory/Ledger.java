package dev.ratelimit.internal.store.memory;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Operation;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.Reading.Status;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** Charges a call's buckets, all or none, wherever a subclass keeps them. The caller holds their owners' locks. */
abstract class Ledger {

    /** Where one bucket's state is kept. */
    static class Bucket {
        BucketAlgorithm state;
        // It is a copy from another store, which has taken over the former counts already.
        boolean followsAnother;

        Bucket(BucketAlgorithm state) {
            this.state = state;
        }
    }

    /** The charge's bucket, advanced to now. A new one is not kept until it is saved. */
    abstract Bucket open(Charge charge, long now);

    /** Keeps a bucket that the charge has changed. */
    abstract void save(Bucket bucket, Charge charge, long now);

    /** Those of the charge's {@link BucketSpec#formers} that exist. */
    abstract Stream<BucketAlgorithm> formers(Charge charge, long now);

    /** The end of the owner's ban under the charge's rule, or a time that has passed. */
    abstract long bannedUntil(Charge charge);

    abstract void startBan(Charge charge, long now);

    /** Drops the bucket or ban of this name. */
    abstract void forget(Digest owner, String name);

    /** How far past its capacity a bucket is filled. */
    long slack(BucketSpec spec) {
        return 0;
    }

    static BucketAlgorithm fresh(BucketSpec spec, long now) {
        return switch (spec.algorithm()) {
            case TOKEN_BUCKET, FIXED_WINDOW, LEAKY_BUCKET -> new TokenBucket(spec, now);
            case MONTH -> new MonthCounter();
            case PERMITS -> new PermitSet(Reading.FOREVER_MILLIS);
            case SLIDING_LOG -> new SlidingLog(spec.limit().periodMillis());
            case SLIDING_COUNTER -> new SlidingCounter(spec.limit().periodMillis());
        };
    }

    final List<Reading> settle(Operation operation, List<Charge> charges, long now) {
        if (operation == Operation.RESET) {
            charges.forEach(this::reset);
        }
        Bucket[] opened = new Bucket[charges.size()];
        BucketAlgorithm[] states = new BucketAlgorithm[charges.size()];
        Reading[] readings = new Reading[charges.size()];
        boolean allFit = true;
        for (int i = 0; i < opened.length; i++) {
            Charge charge = charges.get(i);
            opened[i] = open(charge, now);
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
                opened[i].state = state;
                save(opened[i], charge, now);
            } else if (taking
                    && readings[i].status() == Status.EXHAUSTED
                    && charge.spec().banMillis() > 0) {
                startBan(charge, now);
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

    private void reset(Charge charge) {
        BucketSpec spec = charge.spec();
        Stream.concat(
                        Stream.of(spec.name(), spec.banName()),
                        spec.formers().names().get())
                .forEach(name -> forget(charge.owner(), name));
    }

    private void takeOverFormers(Bucket bucket, Charge charge, long now) {
        long sum = formers(charge, now)
                .mapToLong(former -> former instanceof MonthCounter month ? month.ownCount(now) : 0)
                .sum();
        if (sum > 0 && !charge.spec().isTally()) {
            bucket.state = bucket.state.seenBy(Operation.TAKE, charge.spec(), now);
            if (((MonthCounter) bucket.state).takeOver(sum)) {
                save(bucket, charge, now);
            }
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
        long room = spec.limit().capacity() - charge.tokens();
        long slack = slack(spec);
        long turn = 0;
        long retry = 0;
        // The slack lets more in, but a refused caller is told to wait for room within the limit itself.
        if (charge.tokens() > 0 && !(slack > 0 && state.spent() <= room + slack)) {
            long untilRoom = state.millisUntilSpent(room, now);
            // In a queue, a request leaves when all before it have, and needs a place meanwhile.
            boolean queue = spec.algorithm() == Algorithm.LEAKY_BUCKET;
            turn = queue ? state.millisUntilSpent(0, now) : untilRoom;
            retry = Math.max(queue ? untilRoom : 0, turn - charge.maxWaitMillis());
        }
        long banLeft = spec.banMillis() > 0 ? bannedUntil(charge) - now : 0;
        if (banLeft > 0) {
            return new Reading(Status.BANNED, 0, Math.max(retry, banLeft), 0);
        }
        return retry > 0 ? new Reading(Status.EXHAUSTED, 0, retry, 0) : new Reading(Status.FITS, 0, turn, 0);
    }
}
