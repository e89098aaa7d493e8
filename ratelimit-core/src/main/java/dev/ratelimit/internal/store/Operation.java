package dev.ratelimit.internal.store;

/** What a call does to its buckets. The script receives the ordinal. */
public enum Operation {
    /** Charges every bucket or none, and starts the ban of each that refuses. */
    TAKE,
    /** Answers as {@link #TAKE} would, and changes nothing. */
    PEEK,
    /** Charges whether or not the tokens are there; negative tokens are a refund. */
    ADJUST,
    /** Forgets the buckets and their bans. */
    RESET
}
