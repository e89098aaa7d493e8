package dev.ratelimit.internal.servlet;

import dev.ratelimit.internal.engine.Ending;

/** How far a request has come and what has happened to it, from which follows whether it ends as a success. */
final class Progress {

    private volatile boolean pastSecurity;
    private volatile boolean broken;
    private volatile Seen seen = Seen.NOTHING;

    /** What the status code will not show. */
    private enum Seen {
        NOTHING,
        LOGIN,
        REFUSAL_AFTER_LOGIN,
        FAILURE
    }

    void passedSecurity() {
        pastSecurity = true;
    }

    void loggedIn() {
        seen = seen == Seen.NOTHING ? Seen.LOGIN : seen;
    }

    void failed() {
        seen = Seen.FAILURE;
    }

    void broke() {
        broken = true;
    }

    void forwarded(String method) {
        seen = isLoginTurnedAway(method) ? Seen.FAILURE : seen;
    }

    void refused() {
        seen = switch (seen) {
            case LOGIN, REFUSAL_AFTER_LOGIN -> Seen.REFUSAL_AFTER_LOGIN;
            case NOTHING, FAILURE -> Seen.FAILURE;
        };
    }

    Ending ending(String method, int status) {
        if (seen == Seen.REFUSAL_AFTER_LOGIN) {
            return Ending.NEITHER;
        }
        Ending shown = broken ? Ending.SERVER_ERROR : Ending.ofStatus(status);
        boolean failed = seen == Seen.FAILURE || (status / 100 == 3 && isLoginTurnedAway(method));
        return failed && shown == Ending.SUCCESS ? Ending.FAILURE : shown;
    }

    /** Form login redirects or forwards either way, and a hand-made AuthenticationManager publishes no failure event. */
    private boolean isLoginTurnedAway(String method) {
        return !pastSecurity && seen == Seen.NOTHING && !method.equals("GET");
    }
}
