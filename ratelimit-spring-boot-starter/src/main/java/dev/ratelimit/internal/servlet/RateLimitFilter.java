package dev.ratelimit.internal.servlet;

import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.http.Refusals;
import dev.ratelimit.internal.http.Requests;
import dev.ratelimit.internal.route.Patterns;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.RequestDispatcher;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.function.BooleanSupplier;
import org.springframework.core.Ordered;
import org.springframework.http.server.PathContainer;
import org.springframework.web.servlet.HandlerInterceptor;
import org.springframework.web.servlet.resource.ResourceHttpRequestHandler;
import org.springframework.web.util.ServletRequestPathUtils;

/**
 * A servlet request's three stops, in their order: this filter just before Spring Security, {@link AfterSignIn} just behind
 * it, and {@link AtHandler} in Spring MVC. The first begins the request, and ends it when the response is complete.
 */
final class RateLimitFilter implements Filter {

    private final Requests requests;
    private final Rejections rejections;
    private final Upgrades upgrades = new Upgrades();

    RateLimitFilter(Requests requests, Rejections rejections) {
        this.requests = requests;
        this.rejections = rejections;
    }

    @Override
    public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        LimitedRequest begun = LimitedRequest.of(request);
        if (begun != null) {
            resume(begun, request, response, chain);
        } else if (request.getDispatcherType() == DispatcherType.REQUEST
                && requests.engine().enabled()) {
            serve(new LimitedRequest(requests, (HttpServletRequest) request, (HttpServletResponse) response), chain);
        } else {
            chain.doFilter(request, response);
        }
    }

    private void serve(LimitedRequest limited, FilterChain chain) throws IOException, ServletException {
        HttpServletRequest request = limited.keepingForm();
        LimitedResponse response = limited.response();
        LimitedRequest.bindToThread(limited);
        try {
            upgrades.beforeRequest(request, limited.call());
            Decision refusal = limited.beforeSignIn();
            if (refusal != null) {
                rejections.answerInFilter(request, response, refusal);
                return;
            }
            response.writeAheadOfOtherServlets();
            // Other requests stay unwrapped: they hold nothing, and their headers are known before the handler runs.
            boolean followed = response.endsBeforeLastByte()
                    || limited.call().policy().rules().hasPermitsOrExpressions();
            chain.doFilter(followed ? AsyncRequest.wrap(request, response) : request, response);
        } catch (IOException | ServletException | RuntimeException | Error e) {
            if (!answer(e, limited, request)) {
                throw e;
            }
        } finally {
            LimitedRequest.bindToThread(null);
            end(limited, request);
        }
    }

    private void end(LimitedRequest limited, HttpServletRequest request) {
        LimitedResponse response = limited.response();
        if (request.isAsyncStarted()) {
            limited.endWith(request.getAsyncContext());
        } else {
            // For a response that had no body.
            response.writeHeaders();
            int status = response.getStatus();
            BooleanSupplier closed =
                    limited.request().admission().holdsPermits() ? Connections.closeOfUpgrade(request, status) : null;
            if (closed != null) {
                upgrades.endOnClose(limited.call().address(), closed, () -> limited.end(status));
            } else {
                limited.end(status);
                response.end();
            }
        }
        if (request instanceof FormRequest form) {
            form.release();
        }
        if (response.isRefusal()) {
            UploadDrain.startIfDue(request);
        }
    }

    /** Answers a refusal from further in, or a bad form. Says whether it did: any other failure is the container's. */
    private boolean answer(Throwable failure, LimitedRequest limited, HttpServletRequest request) throws IOException {
        LimitedResponse response = limited.response();
        RateLimitExceededException refusal = Refusals.in(failure);
        if (refusal != null && !response.isCommitted()) {
            rejections.answerInFilter(request, response, refusal.decision());
            return true;
        }
        response.failed();
        if (FormFields.answerIfUnreadable(failure, response)) {
            return true;
        } else if (!response.isCommitted()) {
            limited.request().broke();
        }
        return false;
    }

    /** An async request comes by again to deliver its result. */
    private static void resume(
            LimitedRequest limited, ServletRequest request, ServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        try {
            chain.doFilter(request, response);
        } catch (IOException | ServletException | RuntimeException | Error e) {
            limited.response().failed();
            throw e;
        } finally {
            if (!request.isAsyncStarted()) {
                limited.response().writeHeaders();
                if (request.getDispatcherType() == DispatcherType.ASYNC) {
                    limited.response().end();
                }
            }
        }
    }

    /** The second stop, for rules that need the authenticated caller. */
    record AfterSignIn(Rejections rejections, int getOrder) implements Filter, Ordered {

        @Override
        public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain)
                throws IOException, ServletException {
            LimitedRequest limited = LimitedRequest.of(request);
            if (limited != null) {
                Decision refusal = limited.afterSignIn((HttpServletRequest) request);
                if (refusal != null) {
                    rejections.answerInFilter((HttpServletRequest) request, (HttpServletResponse) response, refusal);
                    return;
                }
                limited.response().writeAheadOfOtherServlets();
            }
            chain.doFilter(request, response);
        }
    }

    /** The third holds path rules to the path that Spring MVC really routed by, after forwards and rewriting filters. */
    static final class AtHandler implements HandlerInterceptor {

        @Override
        public boolean preHandle(HttpServletRequest request, HttpServletResponse response, Object handler) {
            LimitedRequest limited = LimitedRequest.of(request);
            if (limited == null || isErrorPage(request) || !ServletRequestPathUtils.hasCachedPath(request)) {
                return true;
            }
            Object routed = ServletRequestPathUtils.getCachedPath(request);
            PathContainer path =
                    routed instanceof PathContainer parsed ? parsed : Patterns.ofDecoded(routed.toString());
            Decision refusal = limited.atHandler(
                    request, handler instanceof ResourceHttpRequestHandler ? Patterns.asFile(path) : path);
            if (refusal != null) {
                throw new RateLimitExceededException(refusal);
            }
            limited.response().writeAheadOf(handler);
            return true;
        }

        /** Once the response is committed, Tomcat includes the error page instead of dispatching to it. */
        private static boolean isErrorPage(HttpServletRequest request) {
            DispatcherType dispatch = request.getDispatcherType();
            return dispatch == DispatcherType.ERROR
                    || (dispatch != DispatcherType.REQUEST
                            && request.getAttribute(RequestDispatcher.ERROR_STATUS_CODE) != null);
        }
    }
}
