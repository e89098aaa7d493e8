package dev.ratelimit.internal.servlet;

import org.springframework.context.ApplicationListener;
import org.springframework.core.Ordered;
import org.springframework.security.authentication.event.AbstractAuthenticationEvent;
import org.springframework.security.authentication.event.AbstractAuthenticationFailureEvent;
import org.springframework.security.authentication.event.AuthenticationSuccessEvent;
import org.springframework.security.authentication.event.InteractiveAuthenticationSuccessEvent;
import org.springframework.security.authentication.event.LogoutSuccessEvent;

/** Tells the current request how its login or logout went. */
final class AuthenticationEvents implements ApplicationListener<AbstractAuthenticationEvent>, Ordered {

    @Override
    public void onApplicationEvent(AbstractAuthenticationEvent event) {
        LimitedRequest limited = LimitedRequest.onThread();
        if (limited == null) {
            return;
        }
        if (event instanceof AbstractAuthenticationFailureEvent) {
            limited.request().failed();
        } else if (event instanceof AuthenticationSuccessEvent
                || event instanceof InteractiveAuthenticationSuccessEvent
                // Its redirect would otherwise be taken for that of a failed login.
                || event instanceof LogoutSuccessEvent) {
            limited.request().loggedIn();
        }
    }

    @Override
    public boolean supportsAsyncExecution() {
        return false;
    }

    /** First, because a listener that throws keeps the event from those behind it. */
    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }
}
