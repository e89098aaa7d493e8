package dev.ratelimit.internal.overload;

import dev.ratelimit.internal.overload.ConcurrencyLimit.Experiments;
import dev.ratelimit.internal.overload.Ticket.State;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides which requests an instance serves. It never blocks, and is in one of three states:
 *
 * <ol>
 *   <li>Open. Requests are only timed.
 *   <li>Holding, once some routes are late and piling up, or the server's own queue stands. Those routes get a {@link
 *       ConcurrencyLimit}, and what exceeds it waits here in the order of arrival. So a burst is served as it would
 *       have been.
 *   <li>Shedding, once the backlog is more than a second's work. The best claims go first, and a request for which
 *       there will be no room is refused at once.
 * </ol>
 *
 * <p>Times are seconds, on a clock that stands still while the JVM does. One lock guards the whole package's state.
 */
public final class Overload {

    /** How often {@link #tick} is due. */
    static final long TICK_MILLIS = 10;

    private static final double LONGEST_STEP = 0.06;
    private static final double STANDING_QUEUE = 0.25;
    private static final double MOST_THREADS = 0.85;
    private static final double WARM_UP = 5;
    private static final int FEWEST_SIGNING_IN = 16;

    private static final CompletableFuture<Boolean> GO = CompletableFuture.completedFuture(true);

    private final LongSupplier nanoTime;
    private final BooleanSupplier shadow;
    private final Listener listener;
    private final RouteTable table = new RouteTable();
    private final Symptoms symptoms = new Symptoms();
    private final ServerQueue server = new ServerQueue();

    /** Run outside the lock, since completing a future may run the application's code. */
    private final Queue<Runnable> answers = new ConcurrentLinkedQueue<>();

    private int threads = Integer.MAX_VALUE;
    private int threadsHeld;
    private long tickets;
    private boolean idle = true;
    private @Nullable WaitQueue waitQueue;
    private volatile @Nullable Evidence cause;

    private long nanos;
    private double now;
    private double tickedAt;
    private double pausedAt = -1;
    private double warmAt;
    private double computingAt = Double.NEGATIVE_INFINITY;

    interface Listener {
        /** A request has been refused, or would have been. */
        void shed(Standing standing, boolean shadow);

        /** A request has arrived after {@link #tick} said that there was nothing to watch. It must not block. */
        default void wake() {}
    }

    /**
     * Why requests are being held.
     *
     * @param routes the limited ones, busiest first
     * @param latency of the busiest, as is the baseline
     * @param forThread how long requests wait for a thread
     */
    record Evidence(
            List<String> routes,
            double latency,
            double baseline,
            double forThread,
            double backlog,
            int limit,
            int waiting) {}

    Overload(LongSupplier nanoTime, BooleanSupplier shadow, Listener listener) {
        this.nanoTime = nanoTime;
        this.shadow = shadow;
        this.listener = listener;
        nanos = nanoTime.getAsLong();
    }

    /** Names what runs the server's requests, and how many of them it can run at once. Null once the server stops. */
    public synchronized void watch(@Nullable Executor executor, int mostThreads) {
        server.watch(executor);
        threads = mostThreads;
    }

    /** Every ticket must be ended. Unless it is admitted, the request has to ask for its {@link #turn} first. */
    public synchronized Ticket arrive(String method, String path) {
        advance();
        warmAt = tickets == 0 ? now + WARM_UP : warmAt;
        if (idle) {
            idle = false;
            listener.wake();
        }
        Ticket ticket = new Ticket(method, path, table.find(method, path), tickets++);
        threadsHeld++;
        ticket.route.arrived();
        if (!ticket.route.limited) {
            run(ticket);
        }
        return ticket;
    }

    /** Whether a request may go as far as sign-in, to ask for its turn there. Only a few of a route's may at once. */
    public synchronized boolean maySignIn(Ticket ticket) {
        if (ticket.route.signingIn >= Math.max(FEWEST_SIGNING_IN, waitQueue == null ? 0 : waitQueue.limit.value())) {
            return false;
        }
        ticket.route.signingIn++;
        ticket.state = State.SIGNING_IN;
        return true;
    }

    /** Completes within about a second, with whether the request may go ahead. Cancelling it ends the ticket. */
    @SuppressWarnings("FutureReturnValueIgnored")
    public CompletableFuture<Boolean> turn(Ticket ticket, Standing standing) {
        CompletableFuture<Boolean> turn = queue(ticket, standing);
        answer();
        if (!turn.isDone()) {
            turn.whenComplete((admitted, cancelled) -> {
                if (cancelled != null) {
                    end(ticket, false, null);
                }
            });
        }
        return turn;
    }

    /** The request goes on without its thread. */
    public synchronized void leftThread(Ticket ticket) {
        ticket.route.async = true;
        freeThread(ticket);
    }

    /**
     * Only the first call counts.
     *
     * @param timed whether its latency says how long the route takes, as that of an error or a stream does not
     * @param pattern of the handler that served it
     */
    public void end(Ticket ticket, boolean timed, @Nullable String pattern) {
        boolean overdue;
        synchronized (this) {
            advance();
            freeThread(ticket);
            if (ticket.state == State.RUNNING) {
                finish(ticket, timed, pattern);
            } else if (ticket.state == State.WAITING) {
                dequeue(ticket, false);
            }
            move(ticket, State.OVER);
            admitWaiting();
            // Where the processors are the bottleneck, the thread that ticks is kept waiting too.
            overdue = now - tickedAt > 3 * TICK_MILLIS / 1e3;
        }
        if (overdue) {
            tick();
        }
        answer();
    }

    /** Says whether there is anything to watch. */
    boolean tick() {
        double at;
        boolean busy;
        synchronized (this) {
            advance();
            at = now;
            double elapsed = Math.max(1e-6, now - tickedAt);
            tickedAt = now;
            symptoms.tick(now, elapsed);
            if (waitQueue != null) {
                steer(waitQueue, elapsed);
            } else {
                beginIfNeeded();
            }
            busy = waitQueue != null || !symptoms.routes().isEmpty();
            idle |= !busy;
        }
        answer();
        server.probe(at);
        return busy;
    }

    /** As it was when shedding last began, before that shortened the queues. */
    @Nullable
    Evidence cause() {
        return cause;
    }

    /** Null while the instance is open. */
    synchronized @Nullable Evidence evidence() {
        if (waitQueue == null) {
            return null;
        }
        ConcurrencyLimit limit = waitQueue.limit;
        List<Route> busiest = limit.routes.stream()
                .sorted(Comparator.comparingInt(route -> -route.inFlight))
                .toList();
        return new Evidence(
                busiest.stream().map(route -> route.name).toList(),
                busiest.get(0).recentLatency(),
                busiest.get(0).baseline(),
                server.delay(now),
                waitQueue.backlog(server.delay(now)),
                limit.value(),
                waitQueue.size());
    }

    private synchronized CompletableFuture<Boolean> queue(Ticket ticket, Standing standing) {
        advance();
        WaitQueue current = waitQueue;
        if (ticket.state == State.OVER || ticket.state == State.RUNNING) {
            return GO;
        } else if (current == null || !ticket.route.limited) {
            run(ticket);
            return GO;
        }
        double forThread = server.delay(now);
        current.weigh(ticket, standing, now, forThread);
        if (shadow.getAsBoolean()) {
            if (ticket.patience < WaitQueue.LONGEST_WAIT / 2) {
                answers.add(() -> listener.shed(standing, true));
            }
            run(ticket);
            return GO;
        }
        CompletableFuture<Boolean> turn = new CompletableFuture<>();
        ticket.turn = turn;
        move(ticket, State.WAITING);
        current.add(ticket);
        if (current.isTooLate(ticket, forThread)) {
            refuse(ticket, current);
        }
        admitWaiting();
        refuseHopeless(current);
        return turn;
    }

    private void beginIfNeeded() {
        List<Route> blamed = symptoms.piling(threadsHeld > MOST_THREADS * threads);
        boolean starved = blamed.isEmpty() && server.delay(now) > STANDING_QUEUE;
        blamed = starved ? symptoms.onThreads() : blamed;
        if (!blamed.isEmpty()) {
            symptoms.routes().forEach(Route::beginComparing);
            waitQueue = new WaitQueue(new ConcurrencyLimit(blamed, starved, now), now);
        }
    }

    private void steer(WaitQueue current, double elapsed) {
        ConcurrencyLimit limit = current.limit;
        double forThread = server.delay(now);
        boolean starvedByOthers = forThread > STANDING_QUEUE
                && (threadsHeld < threads / 2 || limit.inFlight() + current.size() <= symptoms.inFlight() / 2);
        // With threads to spare, they are waiting for a processor. The route that has taken those is itself on time.
        computingAt = (forThread > STANDING_QUEUE / 5 && threadsHeld < threads / 2) ? now : computingAt;
        for (Route route : starvedByOthers ? symptoms.onThreads() : symptoms.routes()) {
            if (!route.limited && (starvedByOthers || route.isSurelyLate())) {
                limit.add(route, now);
            } else if (route.limited && route.isCleared(now - limit.beganAt)) {
                release(route, current);
            }
        }
        Experiments allowed = current.isShedding() ? Experiments.REGULAR : Experiments.WITH_REASON;
        limit.tick(now, elapsed, shadow.getAsBoolean() ? Experiments.NONE : allowed, current.isRefusing(now));
        if (threadsHeld - current.size() < MOST_THREADS * threads) {
            limit.writeOffIfStuck(now);
        }
        boolean wasShedding = current.isShedding();
        // Requests that hold no thread and do not end are more likely long polls than a queue.
        boolean quiet = limit.isQuiet(now) && threadsHeld - current.size() < limit.inFlight() / 2;
        if (quiet && now - limit.beganAt > 1 + limit.typical()) {
            limit.routes.forEach(Route::wentQuiet);
        }
        // Code that has yet to be loaded and compiled is slow for a while, whatever the load.
        boolean lenient = now < warmAt || quiet;
        List<Ticket> expired = current.tick(now, elapsed, forThread, lenient ? 3 : 1);
        cause = current.isShedding() && !wasShedding ? evidence() : cause;
        boolean polls = limit.routes.stream().allMatch(Route::isPoll);
        if (polls || !current.isNeeded() || shadow.getAsBoolean()) {
            current.waiting().forEach(this::admit);
        } else {
            expired.forEach(ticket -> refuse(ticket, current));
            admitWaiting();
            refuseHopeless(current);
        }
        if (polls || !current.isNeeded()) {
            limit.routes.forEach(Route::release);
            waitQueue = null;
        }
    }

    private void admitWaiting() {
        for (Ticket next; waitQueue != null && (next = waitQueue.next()) != null; ) {
            admit(next);
        }
    }

    private void refuseHopeless(WaitQueue current) {
        int spare = Math.max(1, threads / 20);
        for (Ticket last; (last = current.hopeless(now, server.delay(now), threadsHeld > threads - spare)) != null; ) {
            refuse(last, current);
        }
    }

    private void admit(Ticket ticket) {
        dequeue(ticket, true);
        run(ticket);
    }

    private void refuse(Ticket ticket, WaitQueue current) {
        Standing standing = Objects.requireNonNull(ticket.standing);
        answers.add(() -> listener.shed(standing, false));
        dequeue(ticket, false);
        move(ticket, State.OVER);
        freeThread(ticket);
        current.refused(ticket, standing, now);
    }

    private void dequeue(Ticket ticket, boolean admitted) {
        Objects.requireNonNull(waitQueue).remove(ticket);
        answers.add(() -> Objects.requireNonNull(ticket.turn).complete(admitted));
    }

    private void run(Ticket ticket) {
        move(ticket, State.RUNNING);
        ticket.since = now;
        ticket.route.inFlight++;
        symptoms.admitted(ticket);
        if (waitQueue != null && ticket.route.limited) {
            waitQueue.limit.admitted(ticket, now);
        }
    }

    private void finish(Ticket ticket, boolean timed, @Nullable String pattern) {
        Route route = ticket.route;
        double latency = now - ticket.since;
        Route real = timed || pattern != null ? table.learn(route, ticket.method, ticket.path, pattern) : route;
        route.inFlight -= route.counts(ticket.since) ? 1 : 0;
        if (timed) {
            real.completed();
        }
        if (timed && ticket.since > pausedAt) {
            real.served(latency, now, waitQueue != null);
            ticket.latency = real.equals(route) ? latency : -1;
        }
        WaitQueue current = waitQueue;
        if (current == null) {
            return;
        }
        ConcurrencyLimit limit = current.limit;
        double extra = 0;
        if (ticket.standing != null) {
            if (ticket.latency >= 0) {
                current.crowd.served(ticket.standing, latency - route.baseline(), now);
            }
            extra = Math.min(current.crowd.extra(ticket.standing, route), Math.max(0, latency - route.baseline()));
            current.crowd.charge(ticket.standing, latency - ticket.cost, now);
        }
        if (route.limited) {
            limit.left(ticket, extra, now);
        }
        if (ticket.latency < 0 || !route.isJudged()) {
            return;
        }
        boolean shares = route.sharesQueue(latency, limit.delay());
        if (shares && !route.limited) {
            limit.add(route, now);
        } else if (!shares && route.limited && !route.isLate()) {
            release(route, current);
        }
    }

    private void release(Route route, WaitQueue current) {
        if (current.limit.routes.size() > 1 && now - computingAt > 2) {
            current.limit.remove(route, now);
            current.waiting().stream().filter(each -> each.route.equals(route)).forEach(this::admit);
        }
    }

    private static void move(Ticket ticket, State next) {
        ticket.route.signingIn -= ticket.state == State.SIGNING_IN ? 1 : 0;
        ticket.state = next;
    }

    private void freeThread(Ticket ticket) {
        threadsHeld -= ticket.holdsThread ? 1 : 0;
        ticket.holdsThread = false;
    }

    private void answer() {
        for (Runnable next = answers.poll(); next != null; next = answers.poll()) {
            next.run();
        }
    }

    /** While the JVM is paused nothing calls this, so a pause counts as one long step. */
    private void advance() {
        long later = nanoTime.getAsLong();
        double step = (later - nanos) / 1e9;
        pausedAt = step > LONGEST_STEP ? now : pausedAt;
        now += Math.min(step, LONGEST_STEP);
        nanos = later;
    }
}
