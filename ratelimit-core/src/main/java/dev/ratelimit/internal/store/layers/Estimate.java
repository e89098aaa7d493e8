package dev.ratelimit.internal.store.layers;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import org.jspecify.annotations.Nullable;

/**
 * What this instance knows of one shared bucket: Redis's last reading, and the tokens that Redis has yet to hear of.
 * Times are milliseconds on a clock that never steps. Thread-safe.
 */
final class Estimate {

    /** Bounds how long a reset, or other instances' spending, goes unseen. */
    private static final long FRESH_MILLIS = 1000;
    // So that what was admitted in one month is in Redis before the next begins.
    private static final long MONTH_END_MILLIS = 5000;
    private static final long NEVER = Long.MIN_VALUE;

    private final Digest owner;
    private BucketSpec spec;
    // Only a charge that Redis itself admits brings the stored bucket under a changed limit.
    private boolean admittedUnderSpec;

    // What callers are told. It drips away with a token bucket's refill.
    private double spent;
    private long spentAt;
    private long windowEnd;

    // What may be admitted on the last reading. It gains nothing from refill, which every instance would count on.
    private long room;
    private long freshUntil = NEVER;

    private long unsent;
    private long inFlight;
    private long confirmed;
    private long timesRaised;
    private long monthEnd = Long.MAX_VALUE;
    private boolean retired;

    /** The state at the start of a call to Redis, by which its reply is read. */
    record Asked(Estimate estimate, long at, long confirmed, long timesRaised) {}

    /** Tokens on their way to Redis. */
    record Flush(Charge charge, Asked asked) {}

    Estimate(Digest owner, BucketSpec spec, long now) {
        this.owner = owner;
        this.spec = spec;
        spentAt = now;
    }

    /** The reading after this charge, or null if Redis has to decide it. */
    synchronized @Nullable Reading takeLocally(Charge charge, long mostHeld, long now) {
        long tokens = charge.tokens();
        if (retired || !(tokens < 0 ? keepsRefund(-tokens) : mayAdmit(charge, mostHeld, now))) {
            return null;
        }
        add(tokens, now);
        long untilFull =
                spec.algorithm().isWindow() ? Math.max(0, windowEnd - now) : (long) Math.ceil(spent / refill(1));
        return new Reading(Reading.Status.FITS, balance(spec), 0, untilFull);
    }

    synchronized void undo(Charge charge, long now) {
        add(-charge.tokens(), now);
    }

    synchronized long unsentOfMonth() {
        return spec.isMonth() ? Math.max(0, unsent) : 0;
    }

    synchronized Asked asking(long now) {
        return new Asked(this, now, confirmed, timesRaised);
    }

    /** Takes in Redis's reply to a charge, and gives that reading less what Redis has yet to hear of. */
    synchronized Reading learn(Asked asked, Charge charge, Reading reading, boolean charged, long now) {
        drip(now);
        // Replies overtake one another, so one reading only gives bounds. Between them the estimate stands, which
        // is why the remaining tokens never rise by mistake.
        double stored = (double) (charge.spec().limit().capacity() - reading.balance());
        double least = Math.max(0, stored - refill(now - asked.at())) + (double) unsent;
        double most = stored + (double) (unsent + inFlight + Math.max(0, confirmed - asked.confirmed()));
        confirmed += charged ? charge.tokens() : 0;
        boolean windowIsOver = spec.algorithm().isWindow() && asked.at() + reading.resetMillis() < now;
        if (spent < least && !windowIsOver) {
            spent = least;
            timesRaised++;
        } else if (spent > most && timesRaised == asked.timesRaised()) {
            spent = most;
        }

        room = balance(spec) - spec.margin();
        windowEnd = asked.at() + reading.resetMillis();
        freshUntil = asked.at() + Math.min(FRESH_MILLIS, lifeOf(reading));
        return new Reading(reading.status(), balance(charge.spec()), reading.waitMillis(), reading.resetMillis());
    }

    synchronized void admittedUnder(BucketSpec latest, long wallMillis) {
        if (latest.isMonth()) {
            dropIfMonthIsOver(wallMillis);
            monthEnd = latest.months().around(wallMillis).end();
        }
        spec = latest;
        admittedUnderSpec = true;
    }

    /** Whether so many tokens wait that the next requests would have to ask Redis. */
    synchronized boolean isFilling(long mostHeld) {
        return inFlight == 0 && unsent > mostHeld / 2;
    }

    /** Hands over the unsent tokens; null if there are none. */
    synchronized @Nullable Flush pack(long now, long wallMillis) {
        dropIfMonthIsOver(wallMillis);
        if (unsent == 0 || (unsent < 0 && inFlight > 0)) {
            return null;
        }
        Flush flush = new Flush(new Charge(owner, spec, unsent, 0, 0), asking(now));
        inFlight += unsent;
        unsent = 0;
        return flush;
    }

    synchronized void delivered(Flush flush, Reading reading, long now) {
        inFlight -= flush.charge().tokens();
        learn(flush.asked(), flush.charge(), reading, true, now);
    }

    /** Tokens that may have arrived are never sent again: a caller is charged once at most. */
    synchronized void failed(Flush flush, boolean unapplied) {
        inFlight -= flush.charge().tokens();
        unsent += unapplied ? flush.charge().tokens() : 0;
        freshUntil = NEVER;
    }

    /** Says whether this estimate is of no more use, and may be forgotten. */
    synchronized boolean retireIfIdle(long now) {
        retired |= unsent == 0 && inFlight == 0 && now >= freshUntil;
        return retired;
    }

    /** The bucket has been reset, so what it was owed goes too. */
    synchronized void retire() {
        unsent = 0;
        retired = true;
    }

    private boolean mayAdmit(Charge charge, long mostHeld, long now) {
        return now < freshUntil
                && admittedUnderSpec
                && spec.limit().equals(charge.spec().limit())
                && spec.margin() == charge.spec().margin()
                && charge.tokens() <= Math.min(room, mostHeld - unsent - inFlight);
    }

    /** A refund cancels unsent tokens. It also waits here if it could overtake its charge and find nothing to give back. */
    private boolean keepsRefund(long tokens) {
        long held = unsent + inFlight;
        return tokens <= unsent || (tokens <= held && (double) tokens > spent - (double) held);
    }

    private void add(long tokens, long now) {
        drip(now);
        spent = Math.max(0, spent + (double) tokens);
        room -= tokens;
        unsent += tokens;
    }

    private void drip(long now) {
        if (now > spentAt) {
            spent = Math.max(0, spent - refill(now - spentAt));
            spentAt = now;
        }
    }

    private double refill(long millis) {
        Limit limit = spec.limit();
        return spec.algorithm().isWindow() ? 0 : (double) millis * limit.count() / limit.periodMillis();
    }

    private long balance(BucketSpec under) {
        return under.limit().capacity() - (long) Math.ceil(spent);
    }

    /** A window's reading says nothing of the next window. */
    private long lifeOf(Reading reading) {
        return switch (spec.algorithm()) {
            case MONTH -> reading.resetMillis() - MONTH_END_MILLIS;
            case FIXED_WINDOW -> reading.resetMillis();
            default -> Long.MAX_VALUE;
        };
    }

    private void dropIfMonthIsOver(long wallMillis) {
        if (wallMillis >= monthEnd) {
            unsent = 0;
        }
    }
}
