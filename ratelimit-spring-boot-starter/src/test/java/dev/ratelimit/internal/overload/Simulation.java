package dev.ratelimit.internal.overload;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Random;
import java.util.function.Consumer;
import java.util.function.DoubleUnaryOperator;
import java.util.function.Function;
import java.util.function.Predicate;

/** A server with threads, a pool and processors, and callers who arrive at random, on a clock of its own. In seconds. */
final class Simulation {

    static final double DEADLINE = 1.5;
    static final int VIRTUAL = Integer.MAX_VALUE;

    private static final double REFUSAL = 0.00005;

    /** How latencies spread around their mean. */
    enum Shape {
        CONSTANT,
        EXPONENTIAL,
        LOG_NORMAL,
        /** Four in five come from a cache. */
        BIMODAL;

        double draw(Random random) {
            return switch (this) {
                case CONSTANT -> 0.95 + 0.1 * random.nextDouble();
                case EXPONENTIAL -> -Math.log(1 - random.nextDouble());
                case LOG_NORMAL -> Math.exp(0.7 * random.nextGaussian() - 0.245);
                case BIMODAL -> random.nextDouble() < 0.8 ? 0.25 : 4;
            };
        }
    }

    /** What a request waits for. */
    enum Uses {
        NOTHING,
        POOL,
        /** Shared evenly among all who run. */
        PROCESSORS,
        /** It gives up its thread and stays open. */
        ASYNC
    }

    /** One kind of request, at a rate that depends on the time. */
    record Flow(
            String name,
            String path,
            Uses uses,
            double seconds,
            int rank,
            Function<Random, Object> caller,
            DoubleUnaryOperator rate) {}

    static final class Call {
        Flow flow;
        double due;
        double latency = Double.MAX_VALUE;
        boolean shed;
        double work;
        Ticket ticket;

        boolean isServed() {
            return !shed && latency <= DEADLINE;
        }
    }

    private record Event(double at, long number, Runnable action) {}

    final List<Call> calls = new ArrayList<>();
    final Overload overload;
    Shape shape = Shape.CONSTANT;
    int slots = 10;
    double slowness = 1;
    boolean shadow;
    boolean retries;

    /** As on WebFlux. */
    boolean allAsync;

    int wouldShed;
    double longestProbe;

    private final Random random;
    private final PriorityQueue<Event> events =
            new PriorityQueue<>(Comparator.comparingDouble(Event::at).thenComparingLong(Event::number));
    private final Queue<Runnable> forThread = new ArrayDeque<>();
    private final Queue<Call> forPool = new ArrayDeque<>();
    private final PriorityQueue<Call> computing = new PriorityQueue<>(Comparator.comparingDouble(call -> call.work));
    private int freeThreads;
    private boolean dispatching;
    private int inPool;
    private double computed;
    private double computedAt;
    private long version;
    private long numbers;
    private double now;
    private double pausedUntil;

    Simulation(long seed, int threads) {
        random = new Random(seed);
        freeThreads = threads;
        overload = new Overload(() -> (long) (now * 1e9), () -> shadow, (who, only) -> wouldShed += only ? 1 : 0);
        overload.watch(
                task -> {
                    double sent = now;
                    onThread(() -> {
                        longestProbe = Math.max(longestProbe, now - sent);
                        task.run();
                        freeThread();
                    });
                },
                threads);
        tick();
    }

    Simulation add(Flow flow) {
        // Thinning would cost more than it is worth: the rate is read afresh at least every 10 ms.
        double rate = flow.rate.applyAsDouble(now);
        double gap = rate <= 0 ? 1 : Shape.EXPONENTIAL.draw(random) / rate;
        at(now + Math.min(gap, 0.01), () -> {
            if (gap <= 0.01) {
                send(flow, 0);
            }
            add(flow);
        });
        return this;
    }

    void burst(double at, int count, Flow flow) {
        for (int i = 0; i < count; i++) {
            at(at + i * 1e-5, () -> send(flow, 0));
        }
    }

    /** Nothing runs meanwhile, as in a collection. */
    void pause(double at, double seconds) {
        at(at, () -> pausedUntil = now + seconds);
    }

    void at(double at, Runnable action) {
        events.add(new Event(at, numbers++, action));
    }

    Simulation run(double until) {
        while (events.element().at < until + DEADLINE) {
            Event event = events.remove();
            now = Math.max(Math.max(now, event.at), pausedUntil);
            event.action.run();
        }
        return this;
    }

    List<Call> calls(String flow, double from, double to) {
        return between(from, to).stream()
                .filter(call -> call.flow.name.equals(flow))
                .toList();
    }

    double served(String flow, double from, double to) {
        List<Call> some = calls(flow, from, to);
        return count(some, Call::isServed) / Math.max(1, some.size());
    }

    double goodput(double from, double to) {
        return count(between(from, to), Call::isServed) / (to - from);
    }

    double shed(double from, double to) {
        return count(between(from, to), call -> call.shed);
    }

    double p99(double from, double to) {
        double[] sorted = between(from, to).stream()
                .filter(Call::isServed)
                .mapToDouble(call -> call.latency)
                .sorted()
                .toArray();
        return sorted.length == 0 ? DEADLINE : sorted[(int) (sorted.length * 0.99)];
    }

    private List<Call> between(double from, double to) {
        return calls.stream().filter(call -> call.due >= from && call.due < to).toList();
    }

    private static double count(List<Call> some, Predicate<Call> test) {
        return some.stream().filter(test).count();
    }

    private void tick() {
        overload.tick();
        at(now + Overload.TICK_MILLIS / 1e3, this::tick);
    }

    private void send(Flow flow, int attempt) {
        Call call = new Call();
        call.flow = flow;
        call.due = now;
        calls.add(call);
        Consumer<Boolean> decided = admitted -> {
            if (admitted) {
                work(call);
                return;
            }
            call.shed = true;
            at(now + REFUSAL, this::freeThread);
            if (retries && attempt < 2) {
                at(now + 1 + random.nextDouble(), () -> send(flow, attempt + 1));
            }
        };
        onThread(() -> {
            call.ticket = overload.arrive("GET", flow.path);
            if (allAsync) {
                overload.leftThread(call.ticket);
            }
            Object caller = flow.caller.apply(random);
            if (call.ticket.isAdmitted()) {
                work(call);
            } else {
                overload.turn(call.ticket, new Standing(flow.rank, flow.name, "", "", caller, caller))
                        .thenAccept(decided)
                        .exceptionally(failure -> {
                            at(now, () -> {
                                throw new AssertionError(failure);
                            });
                            return null;
                        });
            }
        });
    }

    private void work(Call call) {
        call.work = call.flow.seconds * shape.draw(random);
        switch (call.flow.uses) {
            case NOTHING -> at(now + call.work * slowness, () -> done(call));
            case POOL -> {
                forPool.add(call);
                servePool();
            }
            case PROCESSORS -> {
                compute();
                call.work = computed + call.work * slowness;
                computing.add(call);
                compute();
            }
            case ASYNC -> {
                overload.leftThread(call.ticket);
                freeThread();
                at(now + call.work * slowness, () -> done(call));
            }
        }
    }

    private void servePool() {
        while (inPool < slots && !forPool.isEmpty()) {
            Call call = forPool.remove();
            inPool++;
            at(now + call.work * slowness, () -> {
                inPool--;
                servePool();
                done(call);
            });
        }
    }

    private void compute() {
        double speed = Math.min(1, (double) slots / Math.max(1, computing.size()));
        computed += speed * (now - computedAt);
        computedAt = now;
        long current = ++version;
        if (!computing.isEmpty()) {
            at(now + Math.max(0, computing.element().work - computed) / speed, () -> {
                if (current == version) {
                    compute();
                    Call call = computing.remove();
                    compute();
                    done(call);
                }
            });
        }
    }

    private void done(Call call) {
        call.latency = now - call.due;
        overload.end(call.ticket, true, call.flow.path);
        if (call.flow.uses != Uses.ASYNC) {
            freeThread();
        }
    }

    private void onThread(Runnable task) {
        forThread.add(task);
        dispatch();
    }

    private void freeThread() {
        freeThreads++;
        dispatch();
    }

    private void dispatch() {
        if (!dispatching) {
            dispatching = true;
            while (freeThreads > 0 && !forThread.isEmpty()) {
                freeThreads--;
                forThread.remove().run();
            }
            dispatching = false;
        }
    }
}
