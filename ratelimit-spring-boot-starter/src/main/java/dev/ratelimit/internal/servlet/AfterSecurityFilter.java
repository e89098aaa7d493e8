package dev.ratelimit.internal.servlet;

import dev.ratelimit.Decision;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.springframework.core.Ordered;

/** The second stage, for rules that need the authenticated caller. */
final class AfterSecurityFilter implements Filter, Ordered {

    private final Rejections rejections;
    private final int order;

    AfterSecurityFilter(Rejections rejections, int order) {
        this.rejections = rejections;
        this.order = order;
    }

    @Override
    public int getOrder() {
        return order;
    }

    @Override
    public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        LimitedRequest limited = LimitedRequest.of(request);
        Decision refusal = limited == null ? null : limited.afterSecurity((HttpServletRequest) request);
        if (limited == null || refusal == null) {
            LimitedResponse.of(request).ifPresent(LimitedResponse::writeAheadOfOtherServlets);
            chain.doFilter(request, response);
        } else {
            rejections.answerInFilter(
                    (HttpServletRequest) request, (HttpServletResponse) response, refusal, limited::rulePattern);
        }
    }
}
