package dev.ratelimit.internal.engine;

import dev.ratelimit.internal.model.Rule;

/** How a call ended, which decides what stays charged under a rule's {@code count}. */
public enum Ending {
    SUCCESS,
    FAILURE,
    /** A failure that is the application's own, and so does not cost the month. */
    SERVER_ERROR,
    /** The caller logged in, and a limit then refused them. */
    NEITHER,
    /** The work may well have been done, although the caller got an error. */
    UNCLEAR;

    /** What an HTTP status alone says. */
    public static Ending ofStatus(int status) {
        // A 406 comes after the handler has run. Were it a failure, an odd Accept header would make successes free.
        if (status == 406) {
            return UNCLEAR;
        }
        return status >= 500 ? SERVER_ERROR : status >= 400 ? FAILURE : SUCCESS;
    }

    boolean isFailure() {
        return this != SUCCESS && this != UNCLEAR;
    }

    public boolean countsFor(Rule rule) {
        return switch (rule.count()) {
            case ALL -> true;
            case FAILURES -> this != SUCCESS && this != NEITHER;
            case SUCCESSES -> this == SUCCESS || this == UNCLEAR;
        };
    }
}
