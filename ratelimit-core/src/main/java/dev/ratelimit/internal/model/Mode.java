package dev.ratelimit.internal.model;

/** What operators have told every rule to do. The block list and their own bans hold in every mode. */
public enum Mode {
    ENFORCE,
    /** Count, and refuse nothing. */
    SHADOW,
    /** Touch no store. */
    OFF
}
