package dev.ratelimit.internal.model;

/** What a rule does while the store is away. */
public enum OnStoreFailure {
    LOCAL,
    OPEN,
    CLOSED
}
