package dev.ratelimit.internal.servlet;

import dev.ratelimit.internal.http.Arrival;
import dev.ratelimit.internal.key.Address;
import jakarta.servlet.http.HttpServletRequest;
import java.util.Collections;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** How a servlet request came in. */
record ServletArrival(HttpServletRequest request) implements Arrival {

    static final String ATTRIBUTE = ServletArrival.class.getName();

    /** What {@link ArrivalValve} saw, which is only the one header that trusted proxies write. */
    record Noted(Address reported, String hops) implements Arrival {

        @Override
        public Address socket() {
            return reported;
        }

        @Override
        public String lines(String header) {
            return hops;
        }
    }

    /** Spring's {@code ForwardedHeaderFilter} wraps the request, believes any caller, and hides the header. */
    static Arrival of(HttpServletRequest wrapped) {
        HttpServletRequest own = Connections.unwrap(wrapped);
        return own.getAttribute(ATTRIBUTE) instanceof Noted noted ? noted : new ServletArrival(own);
    }

    @Override
    public Address reported() {
        return Objects.requireNonNullElse(Address.parse(String.valueOf(request.getRemoteAddr())), Address.UNKNOWN);
    }

    @Override
    public @Nullable Address socket() {
        return Sockets.peer(request);
    }

    @Override
    public String lines(String header) {
        return request.getHeader(header) == null ? "" : String.join(",", Collections.list(request.getHeaders(header)));
    }
}
