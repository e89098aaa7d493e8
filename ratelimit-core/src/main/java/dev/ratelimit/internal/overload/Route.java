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
    private double bornAt;
    private double learntAt;
    private double writtenOffAt = -1;
    private double onTimeAt;
    private int lateness;

    private int arrived;
    private int served;
    private double arrivalRate;
    private double usualRate;

    // Since the limit was set: its own delays, and those of the limited routes at the same moments.
    private double compared;
    private double ownDelays;
    private double othersDelays;
    private boolean knownBefore;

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

    double recentLatency() {
        return recent;
    }

    /** How many requests were in flight, on average, before it became late. */
    double usualLoad() {
        return usualRate * baseline;
    }

    boolean isJudged() {
        return samples > 0 && baseline < LONGEST_BASELINE && !isPoll();
    }

    /** Such requests cost the server next to nothing while they last. */
    boolean isPoll() {
        return async && (samples == 0 || (slowInARow < YOUNG / 2 ? Math.max(baseline, recent) : baseline) > LONGEST_BASELINE / 3);
    }

    /** Whatever the shape of the latencies, fewer than half of them can exceed twice their mean. */
    double lateAfter() {
        return baseline + Math.min(baseline, Math.max(baseline / 2, 2 * deviation)) + SLACK;
    }

    /** Verdicts must come in the order of arrival. In that of completion, a burst's slow requests come in a row. */
    void judge(boolean late) {
        lateness = Math.max(0, Math.min(MOST_LATENESS, lateness + (late ? 1 : -1)));
    }

    /**
     * Zero unless most of its latest requests have been late, and at most 10. A new route's quick requests end first, so
     * its baseline starts too low. It is late only once it has no quick ones.
     */
    int evidence() {
        return young && slowInARow < YOUNG / 3 && spread() > baseline / 10 ? 0 : Math.max(0, lateness - LATE_FROM + 1);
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
        return arrivalRate > 1.25 * usualRate + 2 * Math.sqrt(usualRate / arrivalMemory());
    }

    void writeOff(double now) {
        inFlight = 0;
        writtenOffAt = now;
    }

    /** Whether a request that was let in then is among those in flight. */
    boolean counts(double admittedAt) {
        return admittedAt >= writtenOffAt;
    }

    void arrived() {
        arrived++;
    }

    /** Under a limit only experiments move a known baseline, or it would drift up with the queue. */
    void served(double latency, double now, boolean underLimit) {
        served++;
        recent += (latency - recent) / Math.min(samples + 1, YOUNG);
        slowInARow = latency > baseline ? slowInARow + 1 : 0;
        boolean steady = evidence() == 0 && slowInARow < YOUNG / 2;
        onTimeAt = steady ? now : onTimeAt;
        if (underLimit && (knownBefore || (limited && samples >= YOUNG / 3))) {
            return;
        } else if (samples == 0 || recent < baseline / 3) {
            // Or the code has warmed up, or a dependency has recovered.
            baseline = recent;
            deviation = Math.min(deviation, recent);
            samples = Math.min(samples, YOUNG / 3);
            bornAt = now - latency;
        }
        young = isYoung(now);
        double weight = young || samples < YOUNG ? 1.0 / Math.min(samples + 1, 100) : Math.min(1.0 / YOUNG, (now - learntAt) / BASELINE_MEMORY);
        if (steady || now - onTimeAt > SLOWER_FOR_GOOD) {
            // On a route that has few requests, the first that meet a queue would otherwise hide it.
            double sample = samples >= YOUNG / 6 && slowInARow > 0 && !young && samples < YOUNG ? Math.min(latency, 2 * lateAfter()) : latency;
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
    boolean tick(double now, double elapsed, boolean underLimit) {
        young = isYoung(now);
        arrivalRate += (arrived / elapsed - arrivalRate) * Math.min(1, elapsed / arrivalMemory());
        if (evidence() == 0 && !underLimit) {
            usualRate += (served / elapsed - usualRate) * Math.min(1, elapsed / RATE_MEMORY);
        }
        arrived = 0;
        served = 0;
        if (inFlight == 0 && arrivalRate < 0.01) {
            lateness = 0;
        }
        return inFlight > 0 || usualRate > 0.01 || arrivalRate > 0.01;
    }

    void beginComparing() {
        compared = 0;
        ownDelays = 0;
        othersDelays = 0;
        knownBefore = samples >= YOUNG / 5;
    }

    /**
     * Routes that wait for the same thing are delayed by about as long, however long their own work takes. Says whether
     * this one should be limited: as it is now, unless its delays show otherwise beyond doubt.
     */
    boolean sharesQueue(double latency, double othersDelay) {
        double kept = 1 - 1 / COMPARISON_MEMORY;
        compared = compared * kept + 1;
        ownDelays = ownDelays * kept + latency - baseline;
        othersDelays = othersDelays * kept + othersDelay;
        double own = ownDelays / compared;
        double threshold = 0.4 * othersDelays / compared;
        double doubt = 4 * spread() * Math.sqrt(1 / compared + 1.0 / samples);
        if (compared < 2.5 || threshold < SLACK / 5) {
            return limited;
        } else if (!knownBefore) {
            // Its baseline may include the wait.
            return limited && recent > threshold;
        }
        return limited ? own + (compared > 100 ? doubt / 4 : doubt) > threshold : own - doubt > threshold;
    }

    private boolean isYoung(double now) {
        return samples < 3 || now - bornAt < Math.max(2, 10 * baseline);
    }

    private double arrivalMemory() {
        return Math.max(0.1, baseline);
    }
}
