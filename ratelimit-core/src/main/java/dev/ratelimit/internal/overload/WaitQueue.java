package dev.ratelimit.internal.overload;

import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** The requests that wait under a {@link ConcurrencyLimit}: who is next, and who has no hope. Times are seconds. */
final class WaitQueue {

    static final int MOST_WAITING = 10_000;
    static final double LONGEST_WAIT = 1.25;

    /** Probes wait for a thread too, and have to be answered within a second. */
    private static final double LONGEST_FOR_THREAD = 0.8;

    private static final double FIRST_SECONDS = 5;
    private static final double GRACE = 0.5;
    private static final double LONGEST_BACKLOG = 1;
    private static final double LONG_FOR_THREAD = 0.6;

    final ConcurrencyLimit limit;
    final Crowd crowd = new Crowd();

    private final Set<Ticket> byArrival = new LinkedHashSet<>();
    private final NavigableSet<Ticket> byClaim = new TreeSet<>(Comparator.<Ticket>comparingInt(ticket -> ticket.rank)
            .thenComparingDouble(ticket -> ticket.usage)
            .thenComparingLong(ticket -> ticket.number));

    private boolean shedding;
    private double refusedAt = -1;
    private double calmAt;

    /** The share of the last half second or so in which there was no room. */
    private double pressure = 1;

    WaitQueue(ConcurrencyLimit limit, double now) {
        this.limit = limit;
        calmAt = now;
    }

    boolean isShedding() {
        return shedding;
    }

    boolean isRefusing(double now) {
        return now - refusedAt < GRACE / 2;
    }

    boolean isNeeded() {
        return pressure > 0.02;
    }

    int size() {
        return byArrival.size();
    }

    List<Ticket> waiting() {
        return List.copyOf(byArrival);
    }

    /** Works out the request's claim. It has waited for a thread already. */
    void weigh(Ticket ticket, Standing standing, double now, double forThread) {
        ticket.standing = standing;
        ticket.rank = standing.rank();
        ticket.cost = (ticket.route.baseline() > 0 ? ticket.route.baseline() : limit.typical())
                + crowd.extra(standing, ticket.route);
        ticket.usage = crowd.usage(standing, now) + ticket.cost;
        ticket.since = now - forThread;
        crowd.charge(standing, ticket.cost, now);
        crowd.arrived(ticket, ticket.since);
        ticket.patience = shedding ? patience(ticket, ticket.since) : LONGEST_WAIT;
    }

    /** Refusing such requests is what shortens the server's own queue. */
    boolean isTooLate(Ticket ticket, double forThread) {
        return shedding && forThread > Math.min(ticket.patience, LONGEST_FOR_THREAD);
    }

    void add(Ticket ticket) {
        byArrival.add(ticket);
        byClaim.add(ticket);
    }

    void remove(Ticket ticket) {
        byArrival.remove(ticket);
        byClaim.remove(ticket);
    }

    void refused(Ticket ticket, Standing standing, double now) {
        refusedAt = now;
        crowd.charge(standing, -ticket.cost, now);
    }

    /** Null if nobody waits, or there is no room. */
    @Nullable
    Ticket next() {
        if (byArrival.isEmpty() || limit.isFull()) {
            return null;
        } else if (!shedding) {
            return byArrival.iterator().next();
        }
        // Costly requests that queued inside would hold up everyone behind them, so they get only what is idle.
        Ticket first = byClaim.first();
        boolean costly = first.cost > 2.5 * limit.typical() && first.patience < GRACE;
        return costly && limit.inFlight() > limit.capacity() ? null : first;
    }

    /** The worst claim, if it will not be served in time or its thread is needed to refuse others and answer probes. */
    @Nullable
    Ticket hopeless(double now, double forThread, boolean fewThreads) {
        if (size() <= MOST_WAITING && (!shedding || size() == 0)) {
            return null;
        }
        Ticket last = byClaim.last();
        boolean stuck = forThread > LONG_FOR_THREAD + 0.1 || limit.isStalled(now, GRACE / 2);
        return size() > MOST_WAITING
                        || (fewThreads && (stuck || last.patience < GRACE / 2))
                        || (size() - 1) * limit.typical() / limit.proven() > last.patience
                ? last
                : null;
    }

    /**
     * Gives the requests that have waited too long.
     *
     * @param lenience how many times the usual backlog it takes for shedding to begin
     */
    List<Ticket> tick(double now, double elapsed, double forThread, double lenience) {
        boolean pressed = limit.isFull() || size() > 0 || forThread > 0 || now - refusedAt < GRACE;
        pressure += ((pressed ? 1 : 0) - pressure) * Math.min(1, elapsed / GRACE);
        if (pressure < (shedding ? 0.15 : 0.5)) {
            shedding = false;
            calmAt = now;
        }
        double waited = size() == 0 ? 0 : now - byArrival.iterator().next().since;
        boolean behind = waited > LONGEST_WAIT * lenience
                || (backlog(forThread) > LONGEST_BACKLOG * lenience && (lenience == 1 || waited > LONGEST_WAIT));
        if (!shedding && (forThread > LONG_FOR_THREAD * lenience || (behind && now - calmAt > GRACE))) {
            shedding = true;
            // Working it out for each of thousands would hold up the server, and most of those are about to go.
            byClaim.stream()
                    .limit(Crowd.ARRIVALS)
                    .forEach(ticket -> ticket.patience = patience(ticket, now - forThread));
        }
        return shedding
                ? byArrival.stream()
                        .filter(ticket -> now - ticket.since > ticket.patience)
                        .toList()
                : List.of();
    }

    /** How long it would take to serve all that have arrived. */
    double backlog(double forThread) {
        return forThread + Math.max(0, size() + limit.inFlight() - limit.value()) * limit.typical() / limit.capacity();
    }

    /**
     * How long a request may wait, for a thread and then here. If there is room for all who have as good a claim, it
     * will be served soon. If not, waiting would only make those that are served slow.
     */
    private double patience(Ticket ticket, double now) {
        if (crowd.runningBehind(ticket, now) > 0.15 * limit.inFlight()) {
            return LONGEST_WAIT;
        }
        Crowd.Demand around = crowd.around(ticket, now);
        double demand = around.ahead() / limit.proven();
        if (now - calmAt < FIRST_SECONDS && around.behind() > around.ahead() / 3) {
            // Capacity looks less than it is while the worse claims that got in first are still being served.
            demand /= 2;
        }
        double brief = Math.max(0.02, Math.min(limit.typical(), 0.1));
        // All of it up to 85% of capacity, and then less and less.
        return demand >= 1.25
                ? brief * Math.sqrt(1.25 / demand)
                : LONGEST_WAIT * Math.pow(brief / LONGEST_WAIT, Math.max(0, demand - 0.85) / 0.4);
    }
}
