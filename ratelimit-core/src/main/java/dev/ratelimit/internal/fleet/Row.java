package dev.ratelimit.internal.fleet;

/** Something that is counted, as Redis stores it. */
interface Row {

    /** The same on every instance, so that their counts add up. */
    String name();

    /** Lines that are stored beside the count. */
    default String lines() {
        return "";
    }
}
