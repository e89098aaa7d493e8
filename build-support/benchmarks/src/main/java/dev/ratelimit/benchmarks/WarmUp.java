package dev.ratelimit.benchmarks;

import java.lang.management.ManagementFactory;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/** Waits for the JIT compiler, which needs a minute or more when it shares a few cores with the load. */
final class WarmUp {

    private static final int MOST_ROUNDS = 20;
    private static final double QUIET_SHARE = 0.05;

    private WarmUp() {}

    /** Repeats the round until the compiler has been all but idle for two in a row. */
    static void untilCompiled(LongSupplier compilerMillis, Runnable round) {
        int quiet = 0;
        for (int rounds = 0; quiet < 2 && rounds < MOST_ROUNDS; rounds++) {
            long start = System.nanoTime();
            long before = compilerMillis.getAsLong();
            round.run();
            long elapsed = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start);
            quiet = compilerMillis.getAsLong() - before < QUIET_SHARE * elapsed ? quiet + 1 : 0;
        }
        if (quiet < 2) {
            System.out.println("  The compiler was still busy when the warm-up ended.");
        }
    }

    static long compilerMillis() {
        return ManagementFactory.getCompilationMXBean().getTotalCompilationTime();
    }
}
