package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.caller.Identity;
import jakarta.servlet.http.Cookie;
import jakarta.servlet.http.HttpServletRequest;
import java.util.Objects;
import java.util.Optional;
import org.springframework.security.web.csrf.CsrfToken;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;
import org.springframework.web.util.WebUtils;

/** Finds an operator's call on its servlet thread. */
final class ServletOperatorCalls {

    private static final String CSRF = "org.springframework.security.web.csrf.CsrfToken";

    private ServletOperatorCalls() {}

    static OperatorCall find(Identity user) {
        if (!(RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes exchange)) {
            // Something other than Spring MVC serves the endpoints.
            return new OperatorCall(name -> null, name -> null, (name, value) -> {}, user, () -> null);
        }
        HttpServletRequest request = exchange.getRequest();
        return new OperatorCall(
                request::getHeader,
                name -> Optional.ofNullable(WebUtils.getCookie(request, name))
                        .map(Cookie::getValue)
                        .orElse(null),
                Objects.requireNonNull(exchange.getResponse())::setHeader,
                user,
                // Spring Security's class is loaded only where there is a token.
                () -> request.getAttribute(CSRF) instanceof CsrfToken token
                        ? new OperatorCall.Csrf(token.getHeaderName(), token.getToken())
                        : null);
    }
}
