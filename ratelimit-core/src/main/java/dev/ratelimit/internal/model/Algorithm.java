package dev.ratelimit.internal.model;

import java.util.List;

/** How a limit is counted. */
public enum Algorithm {
    TOKEN_BUCKET("tb"),
    FIXED_WINDOW("fw"),
    SLIDING_LOG("sl"),
    SLIDING_COUNTER("sc"),
    LEAKY_BUCKET("lb"),
    /** For {@code N/month}, whatever the rule's algorithm. */
    MONTH("mo"),
    /** For {@code N concurrent}, whatever the rule's algorithm. */
    PERMITS("cc");

    /** Those that a rule can choose. */
    public static final List<Algorithm> FOR_RATES =
            List.of(TOKEN_BUCKET, FIXED_WINDOW, SLIDING_LOG, SLIDING_COUNTER, LEAKY_BUCKET);

    /** The log keeps a timestamp for every token. */
    public static final int LARGEST_LOG = 10_000;

    private final String code;

    Algorithm(String code) {
        this.code = code;
    }

    /** Part of every stored key, so that a changed algorithm never reads another's state. */
    public String code() {
        return code;
    }

    /** Whether charges can reach the store late and in one sum, as they do under a tolerance. */
    public boolean allowsTolerance() {
        return this == TOKEN_BUCKET || this == FIXED_WINDOW || this == MONTH;
    }

    /** Windows have neither a burst nor a queue. */
    public boolean isWindow() {
        return this != TOKEN_BUCKET && this != LEAKY_BUCKET;
    }
}
