package dev.ratelimit.internal.store;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.store.StoreException.Fate;
import java.math.BigDecimal;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * What sets each kind of limit apart once it is compiled: how it is charged, corrected and shown, and how it is counted
 * while the shared store is away. The methods at the end are a rate's, and the other kinds say where they differ.
 */
public enum ChargeKind {

    /** Tokens that time gives back. It forgets an outage within its period, so the store is never owed any. */
    RATE,

    /** What a customer has bought, so it has to come out right whatever fails. */
    MONTH {
        @Override
        public long possibleCorrection(Charge charge, Reading taken, long ageMillis, long tokens) {
            // A tally charges no month unless one is open.
            boolean stillRunning = taken.degraded()
                    || taken.resetMillis() > ageMillis
                    || (taken.resetMillis() == 0 && !charge.spec().isTally());
            return tokens < 0 && !stillRunning
                    ? 0
                    : Math.min(tokens, charge.spec().limit().largestDebt());
        }

        @Override
        public boolean costsOnlyIfServed() {
            return true;
        }

        @Override
        public long fullAtMillis(BucketSpec spec, long aboutMillis) {
            return spec.months().exactEnd(aboutMillis);
        }

        @Override
        public boolean outlastsOutage() {
            return true;
        }

        /** The whole, since an instance counts on from the fleet's figure. */
        @Override
        public Charge onShare(Charge charge, BigDecimal share) {
            return charge;
        }

        @Override
        public boolean isCopied(Charge charge, Reading reading, Predicate<Charge> hasCopy) {
            return !charge.spec().isTally();
        }

        @Override
        public Optional<Charge> owedForTake(Charge charge, boolean served, Fate fate) {
            return fate == (served ? Fate.UNAPPLIED : Fate.APPLIED)
                    ? Optional.of(served ? charge : charge.negated())
                    : Optional.empty();
        }

        /** Not if it may have arrived: a caller is charged once at most. */
        @Override
        public boolean isOwed(Charge correction, Fate fate) {
            return fate == Fate.UNAPPLIED;
        }
    },

    /** One for each call in progress, whatever the call costs. */
    PERMIT {
        @Override
        public Charge ask(Digest owner, BucketSpec spec, long cost, long maxWaitMillis) {
            return Charge.forPermit(owner, spec);
        }

        @Override
        public long possibleCorrection(Charge charge, Reading taken, long ageMillis, long tokens) {
            return 0;
        }

        /** It says least about what is left, since it comes back at once. */
        @Override
        public long room(Reading reading) {
            return Long.MAX_VALUE / 2 + reading.remaining();
        }

        /** One can come back at any moment. */
        @Override
        public boolean refusalLasts() {
            return false;
        }

        @Override
        public boolean isCopied(Charge charge, Reading reading, Predicate<Charge> hasCopy) {
            return false;
        }

        @Override
        public Optional<Charge> owedForTake(Charge charge, boolean served, Fate fate) {
            return fate == Fate.UNAPPLIED ? Optional.empty() : Optional.of(charge.negated());
        }

        /** Giving one back twice does no harm. */
        @Override
        public boolean isOwed(Charge correction, Fate fate) {
            return correction.tokens() < 0 && fate != Fate.APPLIED;
        }
    };

    public static ChargeKind of(BucketSpec spec) {
        return switch (spec.limit().kind()) {
            case RATE -> RATE;
            case MONTH -> MONTH;
            case CONCURRENT -> PERMIT;
        };
    }

    public static ChargeKind of(Charge charge) {
        return of(charge.spec());
    }

    /** What a call of this cost asks of the bucket. */
    public Charge ask(Digest owner, BucketSpec spec, long cost, long maxWaitMillis) {
        return new Charge(owner, spec, cost, maxWaitMillis, 0);
    }

    /** How many of these tokens can be added to a charge that was taken with that reading, or refunded if negative. */
    public long possibleCorrection(Charge charge, Reading taken, long ageMillis, long tokens) {
        Algorithm algorithm = charge.spec().algorithm();
        Limit limit = charge.spec().limit();
        // To refund what time has already given back would pay for somebody else's call.
        long untilFull = Math.max(0, taken.resetMillis() - ageMillis);
        long mostRefund = untilFull > 0 && algorithm.isWindow()
                ? Long.MAX_VALUE
                : (long) Math.ceil((double) untilFull * limit.count() / limit.periodMillis());
        long mostDebt = algorithm == Algorithm.SLIDING_LOG ? limit.capacity() : limit.largestDebt();
        return Math.max(-mostRefund, Math.min(tokens, mostDebt));
    }

    /** Whether it goes back when the application fails the caller. */
    public boolean costsOnlyIfServed() {
        return false;
    }

    /** For finding the most restrictive of several passes, which has the least. */
    public long room(Reading reading) {
        return reading.remaining();
    }

    /** What to tell the caller, given the time that a reading comes to. */
    public long fullAtMillis(BucketSpec spec, long aboutMillis) {
        return aboutMillis;
    }

    /** Whether a refusal holds for as long as it says, so that it can be repeated without asking. */
    public boolean refusalLasts() {
        return true;
    }

    /** Whether the store is told afterwards of calls that it missed, even under a rule that fails open. */
    public boolean outlastsOutage() {
        return false;
    }

    /** The charge on this instance's own bucket, for when the store is away. */
    public Charge onShare(Charge charge, BigDecimal share) {
        return charge.on(charge.spec().scaled(share));
    }

    /**
     * Whether this instance keeps the store's reading, so that an outage is no fresh allowance for a client who has used its
     * own. A copy has to go on following the store, where the bucket may since have been reset or refunded.
     */
    public boolean isCopied(Charge charge, Reading reading, Predicate<Charge> hasCopy) {
        return !reading.fits() || reading.remaining() < charge.tokens() || hasCopy.test(charge);
    }

    /** What the store has yet to hear, after a take that failed there and was decided without it. */
    public Optional<Charge> owedForTake(Charge charge, boolean served, Fate fate) {
        return Optional.empty();
    }

    /** Whether a correction that failed is to be sent again. */
    public boolean isOwed(Charge correction, Fate fate) {
        return false;
    }
}
