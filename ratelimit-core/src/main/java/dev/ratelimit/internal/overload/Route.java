package dev.ratelimit.internal.overload;

/** What is known of one route: how long it takes when nothing queues, and whether it is late now. Times are seconds. */
final class Route {

    /** Nobody minds a delay shorter than this, and a busy scheduler causes one. */
    private static final double SLACK = 0.02;

    /** Slower routes are reports and long polls, which a wait of a second can neither help nor test. */
    private static final double LONGEST_BASELINE = 3;

    private static final int YOUNG = 30;
    private static final int LATE_FROM = 3;
    private static final int MOST_LATENESS = 12;
    private static final double BASELINE_MEMORY = 10;
    private static final double SLOWER_FOR_GOOD = 3;
    private static final double RATE_MEMORY = 2;
    private static final double COMPARISON_MEMORY = 200;

    final String name;

    /** Whether its requests count towards the limit, and may have to wait. */
    boolean limited;

    /** Whether that is on slight evidence. */
    boolean suspect;

    /** Whether its requests have been seen to give up their threads. */
    boolean async;

    int inFlight;
    int signingIn;

    private double baseline;
    private double deviation;
    private double recent;
    private int samples;
    private boolean young = true;
    private int slowInARow;
    private int quickInARow;
    private int promptRepliesOwed;
    private double bornAt;
    private double learntAt;
    private double writtenOffAt = -1;
    private double onTimeAt;
    private int lateness;
    private double lateFor;

    private int arrived;
    private int served;
    private double arrivalRate;
    private double usualRate;

    // Since the limit was set: its own delays, and those of the limited routes at the same moments.
    private double compared;
    private double ownDelays;
    private double ownSquares;
    private double othersDelays;
    private boolean knownBefore;
    private boolean shares;

    Route(String name) {
        this.name = name;
    }

    /** The mean latency when nothing queues; zero until a request has been served. */
    double baseline() {
        return baseline;
    }

    /** About the standard deviation of its latency. */
    double spread() {
        return 1.3 * deviation;
    }

    double usualRate() {
        return usualRate;
    }

    double recentLatency() {
        return recent;
    }

    /** How many requests were in flight, on average, before it became late. A new route's rate is not known yet. */
    double usualLoad() {
        return young ? Math.max(usualRate * baseline, inFlight / 4.0) : usualRate * baseline;
    }

    /**
     * How many late requests it takes to suspect a queue. With no more arrivals than usual, they may be slower work, and
     * a queue would grow slowly enough to wait and see.
     */
    double tolerablePile() {
        double usual = usualLoad();
        return isSurging() ? 1.5 * usual : (lateFor < 10 * baseline ? 5 : 7) * usual + 2 * Math.sqrt(usual);
    }

    boolean isJudged() {
        return samples >= 3 && baseline < LONGEST_BASELINE && !isPoll();
    }

    /** Such requests cost the server next to nothing while they last. */
    boolean isPoll() {
        // While it is limited, or has only slow replies, the recent ones may be a queue's.
        double usual = (limited || slowInARow >= YOUNG / 2) ? baseline : Math.max(baseline, recent);
        return async && (promptRepliesOwed > 0 || samples < 3 || usual > LONGEST_BASELINE / 3);
    }

    /** Whatever the shape of the latencies, fewer than half of them can exceed twice their mean. */
    double lateAfter() {
        if (isFlooded()) {
            // Every millisecond lets more in. So this is sooner, and in return three in four have to be late.
            return 1.25 * baseline + SLACK / 2;
        }
        return baseline + Math.min(baseline, Math.max(baseline / 2, 2 * deviation)) + SLACK;
    }

    /** Verdicts must come in the order of arrival. In that of completion, a burst's slow requests come in a row. */
    void judge(boolean late) {
        lateness = Math.max(0, Math.min(MOST_LATENESS, lateness + (late ? 1 : isFlooded() ? -3 : -1)));
    }

    /**
     * Zero unless most of its latest requests have been late, and at most 10. A new route's quick requests end first, so
     * its baseline starts too low. It is late only once it has no quick ones.
     */
    int evidence() {
        return young && slowInARow < YOUNG && spread() > baseline / 10 ? 0 : Math.max(0, lateness - LATE_FROM + 1);
    }

    boolean isLate() {
        return evidence() > 0 && isJudged();
    }

    /** The more its latency varies, the more often it is late by chance. */
    boolean isSurelyLate() {
        return isJudged() && evidence() >= (spread() > baseline / 3 ? 8 : 1);
    }

    /** Whether more requests are arriving than it has been serving, and not by chance. */
    boolean isSurging() {
        double chance = (lateFor < 1 + 2 * baseline ? 2 : 4) * Math.sqrt(usualRate / arrivalMemory());
        return arrivalRate > 1.25 * usualRate + chance + 2 / arrivalMemory();
    }

    /** How many times the usual number of requests are arriving. */
    double surge() {
        return arrivalRate / Math.max(1, usualRate);
    }

    /** Whether it was limited on slight evidence, and has had time to give more, and has not. */
    boolean isCleared(double sinceLimited) {
        return suspect && !shares && !isLate() && sinceLimited > 0.2 + 2 * lateAfter();
    }

    /** Whether far more are in flight than even this surge would explain. */
    boolean isBusierThan(double surge) {
        return inFlight > 2 * surge * usualLoad() + 4;
    }

    /** Its requests have stopped ending. It is taken for a long poll until many in a row have been prompt. */
    void wentQuiet() {
        promptRepliesOwed = YOUNG;
    }

    void release() {
        limited = false;
        suspect = false;
    }

    void writeOff(double now) {
        inFlight = 0;
        writtenOffAt = now;
    }

    /** Whether a request that was let in then is among those in flight. */
    boolean counts(double admittedAt) {
        return admittedAt >= writtenOffAt;
    }

    void completed() {
        served++;
    }

    void arrived() {
        arrived++;
    }

    /** Under a limit only experiments move a known baseline, or it would drift up with the queue. */
    void served(double latency, double now, boolean underLimit) {
        promptRepliesOwed =
                (promptRepliesOwed > 0 && latency > LONGEST_BASELINE) ? YOUNG : Math.max(0, promptRepliesOwed - 1);
        recent += (latency - recent) / Math.min(samples + 1, YOUNG);
        slowInARow = latency > baseline ? slowInARow + 1 : 0;
        boolean steady = evidence() == 0 && slowInARow < YOUNG / 2;
        onTimeAt = steady ? now : onTimeAt;
        if (limited && (knownBefore || samples >= YOUNG / 3)) {
            return;
        } else if (samples == 0 || recent < baseline / 5) {
            // Or the code has warmed up, or a dependency has recovered.
            baseline = recent;
            deviation = Math.min(deviation, recent);
            samples = Math.min(samples, YOUNG / 3);
            bornAt = now - latency;
        }
        young = isYoung(now);
        double weight = ((young || samples < YOUNG) && !(underLimit && knownBefore))
                ? 1.0 / Math.min(samples + 1, 100)
                : Math.min(1.0 / YOUNG, (now - learntAt) / BASELINE_MEMORY);
        if (steady || now - onTimeAt > SLOWER_FOR_GOOD) {
            // On a route that has few requests, the first that meet a queue would otherwise hide it.
            double sample = (samples >= YOUNG / 6 && samples < YOUNG && slowInARow > 0 && !young)
                    ? Math.min(latency, 2 * lateAfter())
                    : latency;
            baseline += weight * (sample - baseline);
            deviation += weight * (Math.abs(sample - baseline) - deviation);
            samples = Math.min(samples + 1, 300);
        }
        learntAt = now;
    }

    /** An experiment has shown how long the work itself takes. */
    void rebase(double measured, double variation) {
        deviation = measured * (0.7 * deviation / baseline + 0.3 * variation / 1.3);
        lateness = 0;
        baseline = measured;
    }

    /** Says whether there is anything left to keep track of. */
    boolean tick(double now, double elapsed) {
        young = isYoung(now);
        arrivalRate += (arrived / elapsed - arrivalRate) * Math.min(1, elapsed / arrivalMemory());
        if (evidence() == 0) {
            usualRate += (served / elapsed - usualRate) * Math.min(1, elapsed / RATE_MEMORY);
        }
        shares |= limited && isSurelyLate();
        lateFor = evidence() == 0 ? 0 : lateFor + elapsed;
        arrived = 0;
        served = 0;
        if (inFlight == 0 && arrivalRate < 0.01) {
            lateness = 0;
        }
        return inFlight > 0 || usualRate > 0.01 || arrivalRate > 0.01;
    }

    void beginComparing() {
        compared = 0;
        shares = false;
        ownDelays = 0;
        ownSquares = 0;
        othersDelays = 0;
        knownBefore = samples >= YOUNG / 5 && !young;
    }

    /**
     * Routes that wait for the same thing are delayed by about as long, however long their own work takes. Says whether
     * this one should be limited: as it is now, unless its delays show otherwise beyond doubt.
     */
    boolean sharesQueue(double latency, double othersDelay) {
        quickInARow = latency < 0.4 * othersDelay ? quickInARow + 1 : 0;
        if (quickInARow >= YOUNG / 3) {
            // It takes less time than the others wait, so whatever delayed it before was a passing thing.
            beginComparing();
            return false;
        }
        double kept = 1 - 1 / COMPARISON_MEMORY;
        compared = compared * kept + 1;
        ownDelays = ownDelays * kept + latency - baseline;
        ownSquares = ownSquares * kept + (latency - baseline) * (latency - baseline);
        othersDelays = othersDelays * kept + othersDelay;
        double own = ownDelays / compared;
        double threshold = 0.4 * othersDelays / compared;
        double seen = Math.sqrt(Math.max(0, ownSquares / compared - own * own));
        double doubt = 4 * Math.max(spread(), seen / 2) * Math.sqrt(1 / compared + 1.0 / samples);
        if (compared < 2.5 || threshold < SLACK / 5) {
            return limited;
        } else if (!knownBefore) {
            // Its baseline may include the wait, so only being quicker than that wait says anything.
            return limited && recent > threshold;
        }
        // A delay far beyond the others' has a cause of its own.
        shares |= own - doubt > threshold && own < 10 * threshold;
        return shares || (limited && own + (compared > 100 ? doubt / 4 : doubt) > threshold);
    }

    private boolean isFlooded() {
        return !limited && surge() > 4 && inFlight > 100;
    }

    private boolean isYoung(double now) {
        return samples < 3 || now - bornAt < Math.max(2, 10 * baseline);
    }

    private double arrivalMemory() {
        return Math.max(0.1, baseline);
    }
}
