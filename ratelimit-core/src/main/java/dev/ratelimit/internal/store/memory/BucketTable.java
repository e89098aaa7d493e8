package dev.ratelimit.internal.store.memory;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.Reading.Status;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** Charges a call's buckets, all or none, wherever a subclass keeps them. The caller holds their owners' locks. */
abstract class BucketTable {

    /** Where one bucket's state is kept. */
    static class Bucket {
        BucketAlgorithm state;
        // It is a copy from another store, which has taken over the former counts already.
        boolean followsAnother;

        Bucket(BucketAlgorithm state) {
            this.state = state;
        }
    }

    /** What one charge would come to by itself. What it does come to depends on the call's other charges. */
    private record Verdict(Charge charge, Bucket bucket, BucketAlgorithm state, Status status, long waitMillis) {}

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
        } else if (charges.size() == 1) {
            Verdict only = judge(operation, charges.get(0), now);
            return List.of(carryOut(operation, only, only.status == Status.FITS, now));
        }
        Verdict[] verdicts = new Verdict[charges.size()];
        boolean allFit = true;
        for (int i = 0; i < verdicts.length; i++) {
            verdicts[i] = judge(operation, charges.get(i), now);
            allFit &= verdicts[i].status == Status.FITS;
        }
        Reading[] readings = new Reading[verdicts.length];
        for (int i = 0; i < verdicts.length; i++) {
            readings[i] = carryOut(operation, verdicts[i], allFit, now);
        }
        return Arrays.asList(readings);
    }

    private Verdict judge(Operation operation, Charge charge, long now) {
        BucketSpec spec = charge.spec();
        Bucket bucket = open(charge, now);
        if (bucket.state instanceof MonthCounter month
                && !bucket.followsAnother
                && month.mayLackFormerCounts(spec, now)) {
            takeOverFormers(bucket, charge, now);
        }
        BucketAlgorithm state = bucket.state.seenBy(operation, spec, now);
        boolean judged = operation != Operation.ADJUST;
        long room = spec.limit().capacity() - charge.tokens();
        long turn = 0;
        long retry = 0;
        // The slack lets more in, but a refused caller is told to wait for room within the limit itself.
        if (judged && charge.tokens() > 0 && !(slack(spec) > 0 && state.spent() <= room + slack(spec))) {
            long untilRoom = state.millisUntilSpent(room, now);
            // In a queue, a request leaves when all before it have, and needs a place meanwhile.
            boolean queue = spec.algorithm() == Algorithm.LEAKY_BUCKET;
            turn = queue ? state.millisUntilSpent(0, now) : untilRoom;
            retry = Math.max(queue ? untilRoom : 0, turn - charge.maxWaitMillis());
        }
        long banLeft = judged && spec.banMillis() > 0 ? bannedUntil(charge) - now : 0;
        Status status = banLeft > 0 ? Status.BANNED : retry > 0 ? Status.EXHAUSTED : Status.FITS;
        return new Verdict(charge, bucket, state, status, status == Status.FITS ? turn : Math.max(retry, banLeft));
    }

    private Reading carryOut(Operation operation, Verdict verdict, boolean allFit, long now) {
        Charge charge = verdict.charge;
        BucketAlgorithm state = verdict.state;
        long wait = verdict.waitMillis;
        boolean taking = operation == Operation.TAKE;
        if (charge.tokens() != 0 && (taking ? allFit : operation == Operation.ADJUST)) {
            spend(charge, state, taking, now);
            // Mostly it is the same, and storing a reference in an old object makes work for the collector.
            if (!state.equals(verdict.bucket.state)) {
                verdict.bucket.state = state;
            }
            save(verdict.bucket, charge, now);
        } else if (taking && verdict.status == Status.EXHAUSTED && charge.spec().banMillis() > 0) {
            startBan(charge, now);
            wait = Math.max(wait, charge.spec().banMillis());
        }
        return new Reading(
                verdict.status, charge.spec().limit().capacity() - state.spent(), wait, state.millisUntilSpent(0, now));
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
}
