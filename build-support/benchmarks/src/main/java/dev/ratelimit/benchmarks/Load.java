package dev.ratelimit.benchmarks;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.HdrHistogram.Histogram;

/** Threads that call a contender as fast as it answers. Contenders take turns, so that drift hits them alike. */
final class Load {

    private static final Duration WARM_UP = Duration.ofSeconds(5);
    private static final Duration ROUND = Duration.ofSeconds(2);

    private static final int ROUNDS = 9;

    /** One check. It says whether it counts: a refusal or a fallback is less work, and is not counted. */
    interface Check {
        boolean run(int thread);
    }

    record Contender(String name, Check check) {}

    record Result(double perSecond, Histogram nanos, long uncounted) {
        double micros(double percentile) {
            return nanos.getValueAtPercentile(percentile) / 1000.0;
        }
    }

    private Load() {}

    /** For each contender, the median rate of its rounds and the latencies of them all. */
    static List<Result> compare(int threads, Contender... contenders) {
        return compare(threads, WARM_UP, ROUNDS, contenders);
    }

    static List<Result> compare(int threads, Duration warmUp, int roundCount, Contender... contenders) {
        WarmUp.untilCompiled(
                WarmUp::compilerMillis,
                () -> Stream.of(contenders).forEach(contender -> run(threads, warmUp, contender.check())));
        List<List<Result>> rounds = Stream.of(contenders)
                .<List<Result>>map(any -> new ArrayList<>())
                .toList();
        for (int round = 0; round < roundCount; round++) {
            for (int i = 0; i < contenders.length; i++) {
                rounds.get(i).add(run(threads, ROUND, contenders[i].check()));
            }
        }
        return IntStream.range(0, contenders.length)
                .mapToObj(i -> summary(contenders[i].name(), rounds.get(i)))
                .toList();
    }

    static Result run(int threads, Duration length, Check check) {
        return run(threads, length, 0, check);
    }

    /** Each thread pauses between its checks, which is no part of their latency. */
    static Result run(int threads, Duration length, long pauseNanos, Check check) {
        long end = System.nanoTime() + length.toNanos();
        return onThreads(threads, (thread, uncounted) -> work(check, thread, end, pauseNanos, uncounted));
    }

    /** Checks on a timetable. Latency counts from when a check was due, so a stall is charged to all that it delays. */
    static Result atRate(int threads, int perSecond, Duration length, Check check) {
        long step = TimeUnit.SECONDS.toNanos(1) / perSecond;
        // Time for the threads to start.
        long start = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(500);
        return onThreads(threads, (thread, uncounted) -> {
            Histogram nanos = new Histogram(3);
            for (long due = start + thread * step; due - start < length.toNanos(); due += threads * step) {
                while (due - System.nanoTime() > 0) {
                    LockSupport.parkNanos(due - System.nanoTime());
                }
                if (!check.run(thread)) {
                    uncounted.increment();
                }
                nanos.recordValue(System.nanoTime() - due);
            }
            return nanos;
        });
    }

    private static Result onThreads(int threads, BiFunction<Integer, LongAdder, Histogram> work) {
        Histogram nanos = new Histogram(3);
        LongAdder uncounted = new LongAdder();
        long start = System.nanoTime();
        List<CompletableFuture<Histogram>> workers = IntStream.range(0, threads)
                .mapToObj(thread -> CompletableFuture.supplyAsync(
                        () -> work.apply(thread, uncounted), task -> new Thread(task).start()))
                .toList();
        workers.forEach(CompletableFuture::join);
        double seconds = (System.nanoTime() - start) / 1e9;
        workers.forEach(worker -> nanos.add(worker.join()));
        return new Result((nanos.getTotalCount() - uncounted.sum()) / seconds, nanos, uncounted.sum());
    }

    static double median(DoubleStream values) {
        double[] sorted = values.sorted().toArray();
        return sorted[sorted.length / 2];
    }

    static int anyOf(int keys) {
        return ThreadLocalRandom.current().nextInt(keys);
    }

    private static Histogram work(Check check, int thread, long end, long pauseNanos, LongAdder uncounted) {
        Histogram nanos = new Histogram(3);
        for (long before = System.nanoTime(); before - end < 0; before = System.nanoTime()) {
            if (!check.run(thread)) {
                uncounted.increment();
            }
            nanos.recordValue(System.nanoTime() - before);
            LockSupport.parkNanos(pauseNanos);
        }
        return nanos;
    }

    private static Result summary(String name, List<Result> rounds) {
        Histogram nanos = new Histogram(3);
        rounds.forEach(round -> nanos.add(round.nanos()));
        Result result = new Result(
                median(rounds.stream().mapToDouble(Result::perSecond)),
                nanos,
                rounds.stream().mapToLong(Result::uncounted).sum());
        String rest = String.format(
                Locale.ROOT,
                "checks/s, median %,.0f us, p99 %,.0f us, %d not counted",
                result.micros(50),
                result.micros(99),
                result.uncounted());
        Report.figure(name, result.perSecond(), rest);
        return result;
    }
}
