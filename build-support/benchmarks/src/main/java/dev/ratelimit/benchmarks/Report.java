package dev.ratelimit.benchmarks;

import java.util.Locale;

/** Prints figures, and whether they reach their targets. */
final class Report {

    private Report() {}

    static void figure(String name, double value, String unit) {
        System.out.printf(Locale.ROOT, "  %-44s %,12.1f %s%n", name, value, unit);
    }

    static void atLeast(String name, double value, double target) {
        verdict(name, value, "at least", target, value >= target);
    }

    static void atMost(String name, double value, double target) {
        verdict(name, value, "at most", target, value <= target);
    }

    private static void verdict(String name, double value, String bound, double target, boolean met) {
        System.out.printf(
                Locale.ROOT,
                "  %-44s %,12.2f   target %s %s: %s%n",
                name,
                value,
                bound,
                target,
                met ? "met" : "MISSED");
    }
}
