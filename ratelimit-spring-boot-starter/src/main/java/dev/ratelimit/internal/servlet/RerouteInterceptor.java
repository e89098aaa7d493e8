package dev.ratelimit.internal.servlet;

import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.route.RequestPaths;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.RequestDispatcher;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import org.springframework.http.server.PathContainer;
import org.springframework.web.servlet.HandlerInterceptor;
import org.springframework.web.servlet.resource.ResourceHttpRequestHandler;
import org.springframework.web.util.ServletRequestPathUtils;

/** Holds path rules to the path that Spring MVC really routed by, after forwards and rewriting filters. */
final class RerouteInterceptor implements HandlerInterceptor {

    @Override
    public boolean preHandle(HttpServletRequest request, HttpServletResponse response, Object handler) {
        LimitedRequest limited = LimitedRequest.of(request);
        if (limited == null
                || request.getDispatcherType() == DispatcherType.ERROR
                // Once the response is committed, Tomcat includes the error page instead.
                || request.getAttribute(RequestDispatcher.ERROR_STATUS_CODE) != null
                || !ServletRequestPathUtils.hasCachedPath(request)) {
            return true;
        }
        Object routed = ServletRequestPathUtils.getCachedPath(request);
        PathContainer path =
                routed instanceof PathContainer parsed ? parsed : RequestPaths.ofDecoded(routed.toString());
        Decision refusal = limited.atHandler(
                request, handler instanceof ResourceHttpRequestHandler ? RequestPaths.asFile(path) : path);
        if (refusal != null) {
            throw new RateLimitExceededException(refusal);
        }
        LimitedResponse.writeAheadOf(handler, request);
        return true;
    }
}
