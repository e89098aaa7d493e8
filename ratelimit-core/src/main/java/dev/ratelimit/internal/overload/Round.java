package dev.ratelimit.internal.overload;

import java.util.HashMap;
import java.util.Map;

/** One measurement: how long the requests took that were let in since it began. */
final class Round {

    /** A route's own mean counts for half once it has this many requests. */
    private static final int TRUSTED = 4;

    final double start;

    private final Map<Route, double[]> byRoute = new HashMap<>();
    private int running;
    private double runningCosts;
    private int served;
    private double latencies;
    private double baselines;
    private double variances;
    private double squares;
    private double products;
    private double baselineSquares;
    private double ages;
    private double load;
    private double full;
    private double at;

    Round(double start) {
        this.start = start;
        at = start;
    }

    /** Call this before each change of the number in flight. */
    void advance(double now, int inFlight, boolean isFull) {
        ages += running * (now - at);
        load += inFlight * (now - at);
        full += isFull ? now - at : 0;
        at = now;
    }

    void admitted(double cost) {
        running++;
        runningCosts += cost;
    }

    void left(double age, double cost) {
        runningCosts = Math.max(0, runningCosts - cost);
        running = Math.max(0, running - 1);
        ages = Math.max(0, ages - age);
    }

    void served(Route route, double baseline, double latency) {
        served++;
        latencies += latency;
        baselines += baseline;
        squares += latency * latency;
        products += latency * baseline;
        baselineSquares += baseline * baseline;
        variances += route.spread() * route.spread();
        double[] own = byRoute.computeIfAbsent(route, any -> new double[2]);
        own[0]++;
        own[1] += latency - (baseline - route.baseline());
    }

    int served() {
        return served;
    }

    double seconds() {
        return Math.max(1e-6, at - start);
    }

    /** The mean number in flight. */
    double load() {
        return load / seconds();
    }

    /** The share of the time in which no place was free. */
    double fullness() {
        return full / seconds();
    }

    /** How many would have been in flight to serve as much, had none of them queued. */
    double work() {
        return baselines / seconds();
    }

    /** Latency over baseline. The more latencies vary, the more of the slow ones are still running, so those count too. */
    double stretch() {
        return (latencies + Math.min(1, 1.5 * variation()) * ages) / baselines;
    }

    /** Of those that were served, whenever they were let in. */
    double seenStretch() {
        return latencies / baselines;
    }

    /** The more latencies vary, the more often each place must have changed hands. */
    boolean isRepresentative() {
        return served >= load() * (1 + 2 * Math.min(1.5, variation()));
    }

    /** The standard error of the stretch, as a share of it. */
    double error() {
        double ratio = latencies / baselines;
        double residuals = Math.max(0, squares - 2 * ratio * products + ratio * ratio * baselineSquares);
        return Math.max(Math.sqrt(variances) / baselines, Math.sqrt(residuals) / latencies);
    }

    /** Takes these latencies for the baselines: in full at a weight of one, and not at all at zero. */
    void rebase(Iterable<Route> routes, double weight) {
        double stretch = stretch();
        double unfinished = stretch * baselines / latencies;
        for (Route route : routes) {
            double[] own = byRoute.getOrDefault(route, new double[2]);
            if (route.baseline() > 0) {
                double measured = (own[1] * unfinished + TRUSTED * stretch * route.baseline()) / (own[0] + TRUSTED);
                route.rebase(route.baseline() + weight * (measured - route.baseline()), variation());
            }
        }
    }

    private double variation() {
        // Those that have ended may all be alike because the others have not.
        boolean stragglers = running > 0 && ages > runningCosts * seenStretch();
        return Math.max(stragglers ? 1 : 0, error() * Math.sqrt(served));
    }
}
