package dev.ratelimit.internal.servlet;

import dev.ratelimit.internal.engine.Ending;
import jakarta.servlet.http.HttpServletResponse;

/** What was seen of a request that its status does not tell. Threads take turns with it. */
final class Observed {

    private volatile boolean failed;
    private volatile boolean limited;
    private volatile boolean authenticated;
    private volatile boolean passedSecurity;

    void failed() {
        failed = true;
    }

    void limited() {
        limited = true;
    }

    void authenticated() {
        authenticated = true;
    }

    void passedSecurity() {
        passedSecurity = true;
    }

    boolean hasPassedSecurity() {
        return passedSecurity;
    }

    Ending ending(String method, int status) {
        // A wrong password stays a failure, or a spent limit further in would make guesses free.
        if (limited && !failed) {
            return Ending.LIMITED;
        }
        // Spring finds that out only after the handler has run, so an odd Accept header would make successes free.
        if (status == HttpServletResponse.SC_NOT_ACCEPTABLE) {
            return Ending.UNCLEAR;
        }
        // Form login redirects either way, and a hand-made AuthenticationManager publishes no failure event.
        boolean loginTurnedAway = status / 100 == 3 && !passedSecurity && !authenticated && !method.equals("GET");
        return failed || status >= 400 || loginTurnedAway ? Ending.FAILURE : Ending.SUCCESS;
    }
}
