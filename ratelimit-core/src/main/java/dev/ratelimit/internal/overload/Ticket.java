package dev.ratelimit.internal.overload;

import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One request, from its arrival to its end. It is {@link Overload}'s to change, under that lock. */
public final class Ticket {

    enum State {
        UNDECIDED,
        SIGNING_IN,
        WAITING,
        RUNNING,
        OVER
    }

    final String method;
    final String path;
    final Route route;
    final long number;

    State state = State.UNDECIDED;
    boolean holdsThread = true;

    /** When it began to wait, and later when it was let in. */
    double since;

    /** Negative unless it has been served, in a way that says how long its route takes. */
    double latency = -1;

    // Only under a limit.
    @Nullable
    Standing standing;

    @Nullable
    CompletableFuture<Boolean> turn;

    int rank;
    double cost;
    double usage;
    double patience;

    Ticket(String method, String path, Route route, long number) {
        this.method = method;
        this.path = path;
        this.route = route;
        this.number = number;
    }

    /** Whether it may go ahead without asking for a turn, as every request may while the instance is healthy. */
    public boolean isAdmitted() {
        return state == State.RUNNING;
    }
}
