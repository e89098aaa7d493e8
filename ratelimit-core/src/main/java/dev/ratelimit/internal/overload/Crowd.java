package dev.ratelimit.internal.overload;

import java.util.LinkedHashMap;
import java.util.Map;

/** Who has used how much of the server lately, and how much is being asked for ahead of a request. */
final class Crowd {

    static final int MOST_CALLERS = 10_000;
    static final int ARRIVALS = 1024;

    private static final double USAGE_MEMORY = 5;
    private static final double LONGEST_SPAN = 2;
    private static final double SHORTEST_SPAN = 0.25;

    private final Map<Object, Usage> usages = new LinkedHashMap<>(16, 0.75f, true);
    private final Arrival[] arrivals = new Arrival[ARRIVALS];
    private long count;

    // The last request's caller and delay, and the delay of the last that was someone else's.
    private Object lastCaller = "";
    private double lastDelay;
    private double otherDelay;
    private double otherAt = -1;

    private static final class Usage {
        double seconds;
        double at;

        /** How much longer the caller's requests take than other callers' at the same time. */
        double extra;

        double now(double now) {
            return seconds * Math.exp((at - now) / USAGE_MEMORY);
        }
    }

    private record Arrival(double at, Ticket ticket) {}

    /** The seconds for which the caller's requests have been in flight, of which older ones count for less. */
    double usage(Standing standing, double now) {
        Usage usage = usages.get(standing.caller());
        usage = usage != null ? usage : usages.get(standing.sponsor());
        return usage == null ? 0 : usage.now(now);
    }

    void charge(Standing standing, double seconds, double now) {
        if (!usages.containsKey(standing.caller()) && !standing.caller().equals(standing.sponsor())) {
            // A new id starts where its address stands, so that changing ids gains nothing.
            add(standing.caller(), usage(standing, now), now);
            add(standing.sponsor(), seconds, now);
        }
        add(standing.caller(), seconds, now);
        while (usages.size() > MOST_CALLERS) {
            usages.remove(usages.keySet().iterator().next());
        }
    }

    /** What the caller's requests cost beyond their route's baseline, as when they ask for more rows than others do. */
    double extra(Standing standing, Route route) {
        Usage usage = usages.get(standing.caller());
        return usage != null && usage.extra > 2 * (route.baseline() + route.spread()) ? usage.extra : 0;
    }

    void served(Standing standing, double delay, double now) {
        if (!standing.caller().equals(lastCaller)) {
            otherDelay = lastDelay;
            otherAt = now;
        }
        lastCaller = standing.caller();
        lastDelay = delay;
        Usage usage = usages.get(standing.caller());
        if (usage != null) {
            usage.extra += ((now - otherAt < 1 ? delay - otherDelay : 0) - usage.extra) / 4;
        }
    }

    void arrived(Ticket ticket, double at) {
        arrivals[(int) (count++ % ARRIVALS)] = new Arrival(at, ticket);
    }

    /** The work that arrives each second: with about as good a claim as a request's or a better one, and with a worse. */
    record Demand(double ahead, double behind) {}

    Demand around(Ticket ticket, double now) {
        double ahead = 0;
        double behind = 0;
        double span = count < ARRIVALS ? SHORTEST_SPAN : 1e-3;
        for (long i = count - 1; i >= Math.max(0, count - ARRIVALS) && span < LONGEST_SPAN; i--) {
            Arrival other = arrivals[(int) (i % ARRIVALS)];
            boolean isBehind = isBehind(other.ticket, ticket, 2);
            ahead += isBehind ? 0 : other.ticket.cost;
            behind += isBehind ? other.ticket.cost : 0;
            span = Math.max(span, now - other.at);
        }
        return new Demand(ahead / span, behind / span);
    }

    /** How many requests with a far worse claim are being served, or have been on average in the last second. */
    double runningBehind(Ticket ticket, double now) {
        double behind = 0;
        for (int i = 0; i < Math.min(count, ARRIVALS); i++) {
            Ticket other = arrivals[i].ticket;
            if (isBehind(other, ticket, 4)) {
                behind += other.isAdmitted()
                        ? 1
                        : Math.max(0, Math.min(other.latency, other.since + other.latency - (now - 1)));
            }
        }
        return behind;
    }

    private static boolean isBehind(Ticket one, Ticket other, double usageFactor) {
        return one.rank != other.rank ? one.rank > other.rank : one.usage > usageFactor * other.usage;
    }

    private void add(Object caller, double seconds, double now) {
        Usage usage = usages.computeIfAbsent(caller, first -> new Usage());
        usage.seconds = Math.max(0, usage.now(now) + seconds);
        usage.at = now;
    }
}
