package dev.ratelimit.internal.model;

/** The fields of a rule. Its limits per plan are kept beside them. */
public enum Field {
    PATH,
    EXCLUDE,
    METHOD,
    WHEN,
    UNLESS,
    PROGRAMMATIC,
    KEY,
    LIMIT,
    ALGORITHM,
    COST,
    COUNT,
    MAX_WAIT,
    BAN,
    SHADOW,
    ENABLED,
    ON_STORE_FAILURE,
    STATUS,
    NOTIFY_AT,
    TOLERANCE
}
