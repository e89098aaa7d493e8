package dev.ratelimit.internal.overload;

import java.util.ArrayList;
import java.util.List;

/**
 * How many requests to let in, for as long as some routes are limited.
 *
 * <p>By Little's law, the number in flight over their stretch (latency over baseline) is how many the application works
 * on at once: its capacity. The limit is a little above that, so the bottleneck never idles and its own queue is short.
 * That is only as true as the baselines, so now and then an experiment lets in fewer than the capacity, and takes what
 * it measures for the baselines. If the work has become slower they rise, and the limit with them. If they had a queue
 * in them they fall, and the experiment is repeated.
 */
final class ConcurrencyLimit {

    private static final double EXPERIMENT_SHARE = 0.7;
    private static final double SHORTEST_ROUND = 0.05;
    private static final double LONGEST_ROUND = 1;
    private static final double WANTED_ERROR = 0.1;
    private static final double PROVEN_MEMORY = 5;
    private static final double LONGEST_STALL = 8;

    /** For each second of experiment, this many pass without one. */
    private static final double REST = 12;

    final List<Route> routes = new ArrayList<>();

    final double beganAt;

    private int inFlight;
    private double value;
    private double capacity;
    private double proven;
    private double typical;
    private double delay;
    private double servedAt;
    private long served;
    private final boolean surged;
    private double writtenOffAt;
    private double longestStall = 2;

    private Round round;
    private Phase phase = Phase.SERVING;
    private boolean tested;
    private boolean doubled;
    private double experimentAt;

    // The work that was being done just before the experiment, and the most of late, by the baselines as they are.
    private double workBefore;
    private double mostWork;
    private double mostLoad;

    /** The value after the last experiment. */
    private double trusted;

    private enum Phase {
        SERVING,
        DRAINING,
        EXPERIMENT
    }

    /** Which experiments are allowed. While nothing is being refused, one without a reason would only delay requests. */
    enum Experiments {
        NONE,
        WITH_REASON,
        REGULAR
    }

    /** Starts from what the routes have shown that they can serve. */
    ConcurrencyLimit(List<Route> limited, boolean starved, double now) {
        round = new Round(now);
        beganAt = now;
        surged = limited.stream().anyMatch(route -> route.surge() > 3);
        servedAt = now;
        limited.forEach(route -> add(route, now));
        double requests = 0;
        for (Route route : routes) {
            requests += route.inFlight + 1;
            typical += (route.inFlight + 1) * route.baseline();
        }
        typical = Math.max(1e-4, typical / requests);
        capacity = Math.max(starved ? Math.max(1, inFlight) : 1, capacity);
        value = above(capacity);
        trusted = value;
        proven = capacity;
        experimentAt = now + 1;
    }

    int value() {
        return (int) Math.round(value);
    }

    int inFlight() {
        return inFlight;
    }

    boolean isFull() {
        return inFlight >= value();
    }

    /** How many requests the application can work on at once. */
    double capacity() {
        return capacity;
    }

    /** The mean baseline of what is being served. */
    double typical() {
        return typical;
    }

    /** How long requests have lately waited inside the application. */
    double delay() {
        return delay;
    }

    /** Whether nothing has been served for this much longer than a request should take. */
    boolean isStalled(double now, double seconds) {
        return now - servedAt > seconds + 2 * typical;
    }

    /** Whether next to nothing has been served since there has been a limit, and no flood explains that. */
    boolean isQuiet(double now) {
        double usualRate = routes.stream().mapToDouble(Route::usualRate).sum();
        return !surged && served <= 0.1 * (now - beganAt) * usualRate;
    }

    /** A capacity that falls only slowly, so that a dip does not turn good claims away. */
    double proven() {
        return Math.max(proven, capacity);
    }

    void add(Route route, double now) {
        advance(now);
        route.limited = true;
        routes.add(route);
        capacity += route.usualLoad();
        value += route.usualLoad();
        inFlight += route.inFlight;
    }

    void remove(Route route, double now) {
        advance(now);
        route.release();
        routes.remove(route);
        inFlight -= route.inFlight;
        begin(Phase.SERVING, now);
        value = above(capacity);
    }

    void admitted(Ticket ticket, double now) {
        advance(now);
        inFlight++;
        round.admitted(ticket.cost);
    }

    /** {@code extra} is what the request cost beyond its route's baseline. */
    void left(Ticket ticket, double extra, double now) {
        advance(now);
        inFlight -= ticket.route.counts(ticket.since) ? 1 : 0;
        boolean ofRound = ticket.since >= round.start && ticket.route.counts(ticket.since);
        if (ofRound) {
            round.left(now - ticket.since, ticket.cost);
        }
        double baseline = ticket.route.baseline();
        if (ticket.latency >= 0 && baseline > 0) {
            servedAt = now;
            served++;
            typical += (baseline + extra - typical) / 50;
            delay += (ticket.latency - baseline - extra - delay) / 20;
            if (ofRound || phase == Phase.SERVING) {
                round.served(ticket.route, baseline + extra, Math.max(1e-6, ticket.latency));
            }
        }
        if (phase == Phase.DRAINING && !isFull()) {
            begin(Phase.EXPERIMENT, now);
        }
    }

    /** How long what is in flight takes. Long requests are more of that than of what is served. */
    private double span() {
        double sum = 0;
        for (Route route : routes) {
            sum += route.inFlight
                    * (route.baseline() + route.spread() * route.spread() / Math.max(1e-6, route.baseline()));
        }
        return Math.min(1, Math.max(typical, sum / Math.max(1, inFlight)));
    }

    /**
     * Requests that never end, as after a database's failover, must not keep their places for ever. Each time that they
     * are written off fewer are let in, since those may hang too.
     */
    void writeOffIfStuck(double now) {
        if (isFull() && isStalled(now, longestStall) && now - writtenOffAt > longestStall) {
            routes.forEach(route -> route.writeOff(now));
            inFlight = 0;
            value = Math.max(1, value / 4);
            writtenOffAt = now;
            longestStall = Math.min(LONGEST_STALL, 2 * longestStall);
            begin(Phase.SERVING, now);
        }
    }

    /** What is served says what can be only under pressure, which may also come from the server's own queue. */
    void tick(double now, double elapsed, Experiments allowed, boolean refusing) {
        advance(now);
        proven += (capacity - proven) * elapsed / (capacity > proven ? 1 : PROVEN_MEMORY);
        double seconds = round.seconds();
        int enough = seconds < 0.4 ? 30 : seconds < 2 ? 6 : 2;
        if (phase == Phase.DRAINING || round.served() < enough || seconds < SHORTEST_ROUND) {
            return;
        } else if (phase == Phase.EXPERIMENT) {
            boolean clear = Math.abs(Math.log(round.stretch())) > 0.3 + 3 * round.error();
            if (round.isRepresentative() && (round.error() < WANTED_ERROR || clear || seconds > LONGEST_ROUND)) {
                conclude(now);
            }
        } else if (seconds > 2 * span() && (round.error() < 2 * WANTED_ERROR || seconds > LONGEST_ROUND / 2)) {
            adapt(now, allowed, refusing);
        }
    }

    private void adapt(double now, Experiments allowed, boolean refusing) {
        double stretch = round.seenStretch();
        // Each way to tell errs low at times: the first while the load grows, and the second while it drains.
        double work = Math.max(round.work(), Math.min(round.load() / stretch, 1.5 * round.work()));
        boolean full = round.fullness() > 0.5;
        // Small cuts add up too.
        boolean farTooHigh = stretch > 1.5
                && (above(work) * (1 + 2 * round.error()) < 0.7 * value
                        || value < 0.6 * trusted
                        || stretch > 4 * above(1));
        mostWork = Math.max(work, 0.9 * mostWork);
        mostLoad = Math.max(round.load(), 0.9 * mostLoad);
        boolean doubling = false;
        if (full && farTooHigh && allowed != Experiments.NONE) {
            // Either there is less capacity or the work is slower, and cutting on in the second case would never end.
            capacity = work;
            experiment(work, now);
            return;
        } else if (full && stretch + round.error() < 1.15 && !(doubled && work < 1.2 * capacity)) {
            // Nothing queues, so there is room for more. Unless more has not helped, and the baselines hide a queue.
            doubling = true;
            capacity = Math.max(capacity, work);
            value = Math.max(value, 2 * Math.min(value, round.load()));
            experimentAt = Math.max(experimentAt, now + round.seconds());
        } else if (round.fullness() > 0.8 || refusing || work > capacity) {
            capacity += (work - capacity) * Math.min(0.5, WANTED_ERROR / round.error());
            value = above(capacity);
        }
        doubled = doubling;
        if (now > experimentAt && allowed == Experiments.REGULAR && (full || !tested)) {
            experiment(Math.min(capacity, Math.min(round.load(), 1.1 * round.work())), now);
        } else {
            begin(Phase.SERVING, now);
        }
    }

    /** It cuts by half at most, since too low a limit costs requests and too high a one only time. */
    private void experiment(double work, double now) {
        workBefore = work;
        value = Math.max(1, Math.round(Math.max(EXPERIMENT_SHARE * work, Math.min(value, round.load()) / 2)));
        begin(inFlight < value() ? Phase.EXPERIMENT : Phase.DRAINING, now);
    }

    private void conclude(double now) {
        double stretch = round.stretch();
        // If fewer in flight did as much as more had, this was not yet few enough to have no queue.
        boolean kept = round.load() / stretch > 0.75 * workBefore;
        boolean moved = Math.abs(Math.log(stretch)) > Math.max(0.15, (stretch < 1 ? 1.5 : 2) * round.error());
        double weight = moved ? 1 : stretch > 1 ? 0.7 : 0.3;
        double factor = 1 + weight * (stretch - 1);
        round.rebase(routes, weight);
        typical *= factor;
        capacity = Math.max(factor > 1.5 ? mostWork : workBefore, round.load() / stretch) * factor;
        capacity = Math.min(capacity, Math.max(mostLoad, 2 * round.load()));
        mostWork = 0;
        proven *= Math.min(1, factor);
        tested = !moved;
        experimentAt = now + Math.min(30, REST * round.seconds()) / (Math.abs(Math.log(stretch)) > 0.1 ? 6 : 1);
        if (moved && kept && value > 1) {
            experiment(Math.min(capacity, round.load() * factor / stretch), now);
        } else {
            value = above(capacity);
            trusted = value;
            begin(Phase.SERVING, now);
        }
    }

    private void begin(Phase next, double now) {
        phase = next;
        round = new Round(now);
    }

    /** Half as many again, but fewer where that would add much to a slow reply, and more where it adds next to nothing. */
    private double above(double load) {
        double queue = Math.max(0.005, Math.min(typical / 2, Math.max(0.1, typical / 5)));
        return load * (1 + Math.min(4, queue / typical)) + 1.5;
    }

    private void advance(double now) {
        round.advance(now, inFlight, isFull());
    }
}
