package dev.ratelimit.internal.servlet;

import dev.ratelimit.internal.engine.CurrentRequest;
import dev.ratelimit.internal.engine.Request;
import dev.ratelimit.internal.http.Requests;
import jakarta.servlet.http.HttpServletRequest;
import org.jspecify.annotations.Nullable;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/** Begins each servlet request, and finds it again from its thread. */
public final class LimitedRequests implements CurrentRequest.Finder {

    private final Requests requests;
    private final ServletSource.Beans beans;

    LimitedRequests(Requests requests, ServletSource.Beans beans) {
        this.requests = requests;
        this.beans = beans;
    }

    @Override
    public @Nullable CurrentRequest find() {
        if (!(RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes attributes)) {
            return LimitedRequest.onThread();
        }
        try {
            LimitedRequest known = LimitedRequest.of(attributes);
            // Without our filter, as under MockMvc with filters off, annotations still need a caller.
            return known != null ? known : begin(attributes.getRequest(), false);
        } catch (IllegalStateException requestIsOver) {
            return null;
        }
    }

    /** Null unless the request has passed our filter. */
    public static @Nullable Request of(HttpServletRequest request) {
        LimitedRequest limited = LimitedRequest.of(request);
        return limited == null ? null : limited.request();
    }

    LimitedRequest begin(HttpServletRequest request, boolean filtered) {
        return new LimitedRequest(requests, source(request), filtered);
    }

    ServletSource source(HttpServletRequest request) {
        return new ServletSource(request, requests.shared(), beans);
    }

    boolean enabled() {
        return requests.enabled();
    }
}
