package dev.ratelimit.internal.servlet;

import dev.ratelimit.Decision;
import dev.ratelimit.internal.engine.CurrentRequest;
import dev.ratelimit.internal.engine.Request;
import dev.ratelimit.internal.http.Requests;
import jakarta.servlet.http.HttpServletRequest;
import java.util.function.Function;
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

    /** Applies the rules that a filter further in names for the request, and gives the refusal if there is one. */
    public static @Nullable Decision atRoute(HttpServletRequest request, Function<Request, Request.Route> named) {
        LimitedRequest limited = LimitedRequest.of(request);
        return limited == null ? null : limited.atRoute(named.apply(limited.request()));
    }

    /** A handler's annotations have been charged, and it is about to run. */
    public static void writeAheadOf(Object handler, HttpServletRequest request) {
        LimitedRequest limited = LimitedRequest.of(request);
        if (limited != null) {
            limited.response().writeAheadOf(handler);
        }
    }
}
