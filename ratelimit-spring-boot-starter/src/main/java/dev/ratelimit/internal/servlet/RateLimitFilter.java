package dev.ratelimit.internal.servlet;

import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.engine.Verdict;
import dev.ratelimit.internal.support.SparseLog;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;

/** The first stage, just before Spring Security. It opens the request's ledger, and closes it when the request ends. */
public final class RateLimitFilter implements Filter {

    private final Gate gate;
    private final LimitHeaders headers;
    private final Rejections rejections;
    private final SparseLog log = new SparseLog(RateLimitFilter.class);

    public RateLimitFilter(Gate gate, LimitHeaders headers, Rejections rejections) {
        this.gate = gate;
        this.headers = headers;
        this.rejections = rejections;
    }

    @Override
    public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        if (request.getDispatcherType() == DispatcherType.REQUEST
                && gate.enabled()
                && RequestVisit.of(request) == null) {
            filter((HttpServletRequest) request, (HttpServletResponse) response, chain);
            return;
        }
        try {
            chain.doFilter(request, response);
        } finally {
            LimitedResponse.finish(request);
        }
    }

    private void filter(HttpServletRequest request, HttpServletResponse original, FilterChain chain)
            throws IOException, ServletException {
        RequestVisit visit = gate.begin(request, true);
        LimitedResponse response = new LimitedResponse(request, original, visit.ledger(), headers);
        RequestVisit.bindToThread(visit);
        try {
            Verdict refusal = visit.beforeSecurity();
            if (refusal == null) {
                response.writeAheadOfOtherServlets();
                chain.doFilter(request, response);
            } else {
                rejections.answerInFilter(request, response, refusal);
            }
        } catch (IOException | ServletException | RuntimeException | Error e) {
            RateLimitExceededException refusal = Rejections.refusalIn(e);
            if (refusal == null || response.isCommitted()) {
                visit.observed().failed();
                throw e;
            }
            rejections.answerInFilter(request, response, refusal.decision());
        } finally {
            RequestVisit.bindToThread(null);
            LimitedResponse.finish(request);
            end(visit, request, original);
        }
    }

    private void end(RequestVisit visit, HttpServletRequest request, HttpServletResponse response) {
        String method = request.getMethod();
        if (request.isAsyncStarted()) {
            request.getAsyncContext().addListener(new AsyncEnd(visit, method, response));
            return;
        }
        visit.ledger().close(visit.observed().ending(method, response.getStatus()));
        if (!visit.observed().hasPassedSecurity()) {
            visit.missedRules()
                    .forEach(rule -> log.once(
                            rule.id(),
                            "Rule '{}' needs the authenticated caller, so it did not see a request that Spring Security "
                                    + "answered itself, such as a login or a 401. To limit those too, add a rule with a "
                                    + "limit of its own and key: ip.",
                            rule.name()));
        }
    }

    private record AsyncEnd(RequestVisit visit, String method, HttpServletResponse response) implements AsyncListener {
        @Override
        public void onComplete(AsyncEvent event) {
            visit.ledger().close(visit.observed().ending(method, response.getStatus()));
        }

        @Override
        public void onTimeout(AsyncEvent event) {
            visit.observed().failed();
        }

        @Override
        public void onError(AsyncEvent event) {
            visit.observed().failed();
        }

        @Override
        public void onStartAsync(AsyncEvent event) {
            event.getAsyncContext().addListener(this);
        }
    }
}
