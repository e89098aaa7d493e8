package dev.ratelimit.internal.servlet;

import dev.ratelimit.internal.engine.CurrentRequest;
import dev.ratelimit.internal.engine.Request;
import dev.ratelimit.internal.http.Requests;
import jakarta.servlet.http.HttpServletRequest;
import org.jspecify.annotations.Nullable;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/** Finds a servlet request again from its thread, and is all that other packages know of one. */
public final class LimitedRequests implements CurrentRequest.Finder {

    private final Requests requests;

    LimitedRequests(Requests requests) {
        this.requests = requests;
    }

    @Override
    public @Nullable CurrentRequest find() {
        if (!(RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes attributes)) {
            return LimitedRequest.onThread();
        }
        try {
            Object begun = attributes.getAttribute(LimitedRequest.ATTRIBUTE, RequestAttributes.SCOPE_REQUEST);
            // Without our filter, as under MockMvc with filters off, annotations still need a caller.
            return begun instanceof LimitedRequest known
                    ? known
                    : new LimitedRequest(requests, attributes.getRequest(), null);
        } catch (IllegalStateException requestIsOver) {
            return null;
        }
    }

    /** Null unless the request has passed our filter. */
    public static @Nullable Request of(HttpServletRequest request) {
        LimitedRequest limited = LimitedRequest.of(request);
        return limited == null ? null : limited.request();
    }

    /** A handler's annotations have been charged, and it is about to run. */
    public static void writeAheadOf(Object handler, HttpServletRequest request) {
        LimitedRequest limited = LimitedRequest.of(request);
        if (limited != null) {
            limited.response().writeAheadOf(handler);
        }
    }
}
