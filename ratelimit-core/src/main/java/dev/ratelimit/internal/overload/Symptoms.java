package dev.ratelimit.internal.overload;

import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;

/** Watches the routes that are in use, and says which of them should be limited. */
final class Symptoms {

    private static final int ENOUGH_EVIDENCE = 8;
    private static final int SMALLEST_PILE = 8;

    /** Each with its requests that are still too young to be called late. */
    private final Map<Route, Queue<Ticket>> active = new LinkedHashMap<>();

    Set<Route> routes() {
        return active.keySet();
    }

    void admitted(Ticket ticket) {
        Queue<Ticket> young = active.computeIfAbsent(ticket.route, route -> new ArrayDeque<>());
        if (ticket.route.isJudged()) {
            young.add(ticket);
        }
    }

    void tick(double now, double elapsed) {
        active.entrySet().removeIf(each -> {
            Route route = each.getKey();
            Queue<Ticket> young = each.getValue();
            double allowed = route.lateAfter();
            while (!young.isEmpty() && now - young.element().since > allowed) {
                Ticket ticket = young.remove();
                if (ticket.isAdmitted() || ticket.latency >= 0) {
                    route.judge(ticket.isAdmitted() || ticket.latency > allowed);
                }
            }
            return !route.tick(now, elapsed) && young.isEmpty();
        });
    }

    /** Empty unless requests are late and piling up, or late and about to take every thread. */
    List<Route> piling(boolean fewThreads) {
        int evidence = 0;
        int pile = 0;
        double tolerable = SMALLEST_PILE;
        double quickest = Double.MAX_VALUE;
        double surge = 1;
        for (Route route : routes()) {
            if (route.isLate()) {
                evidence += route.evidence();
                pile += route.inFlight;
                quickest = Math.min(quickest, route.baseline());
                surge = Math.max(surge, route.surge());
                tolerable += route.tolerablePile();
            }
        }
        if (evidence < ENOUGH_EVIDENCE) {
            return List.of();
        }
        // A slow route that has just become busy may be the cause, long before it can be late itself.
        double slow = 2 * quickest;
        double explained = surge;
        List<Route> blamed = routes().stream()
                .filter(route -> route.isLate()
                        || (route.isJudged() && route.baseline() > slow && route.isBusierThan(explained)))
                .toList();
        if (pile <= tolerable && !fewThreads && blamed.stream().allMatch(Route::isLate)) {
            return List.of();
        }
        blamed.forEach(route -> route.suspect = route.isLate() && !route.isSurelyLate());
        return blamed;
    }

    /** Those that take up the server's threads. It would gain nothing to refuse the much quicker ones. */
    List<Route> onThreads() {
        double slowest = routes().stream()
                .filter(route -> route.inFlight > 0 && !route.isPoll())
                .mapToDouble(Route::baseline)
                .max()
                .orElse(0);
        return routes().stream()
                .filter(route -> !route.isPoll() && (route.inFlight > 0 || route.baseline() > slowest / 4))
                .toList();
    }

    int inFlight() {
        return routes().stream()
                .mapToInt(route -> route.isPoll() ? 0 : route.inFlight)
                .sum();
    }
}
