package dev.ratelimit.internal.servlet;

import dev.ratelimit.Decision;
import dev.ratelimit.internal.http.Requests;
import dev.ratelimit.internal.http.Triage;
import dev.ratelimit.internal.http.Triage.Turn;
import dev.ratelimit.internal.overload.Overload;
import dev.ratelimit.internal.overload.Ticket;
import dev.ratelimit.internal.support.Threads;
import dev.ratelimit.internal.support.Waiter;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.Ordered;

/** Overload protection, just before the first stage of the rules, so that a shed request reaches no store. */
final class OverloadFilter implements Filter {

    private static final String ATTRIBUTE = OverloadFilter.class.getName();

    /** Far longer than any turn takes to be decided. After it the request goes ahead. */
    private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(10);

    private final Triage triage;
    private final Overload overload;
    private final Requests requests;
    private final Rejections rejections;
    private volatile boolean watching;

    private OverloadFilter(Triage triage, Requests requests, Rejections rejections) {
        this.triage = triage;
        this.requests = requests;
        this.rejections = rejections;
        overload = triage.overload();
    }

    @Override
    public void doFilter(ServletRequest arrived, ServletResponse original, FilterChain chain)
            throws IOException, ServletException {
        HttpServletRequest request = (HttpServletRequest) arrived;
        HttpServletResponse response = (HttpServletResponse) original;
        if (!watching) {
            watching = true;
            Executor executor = Connections.executor(request);
            overload.watch(executor, Connections.threads(executor));
        }
        ServletSource source = new ServletSource(request, requests);
        String uri = request.getRequestURI();
        Ticket ticket = triage.arrive(
                uri.substring(Math.min(uri.length(), request.getContextPath().length())), source);
        if (ticket == null) {
            chain.doFilter(request, response);
            return;
        }
        boolean served = false;
        try {
            Turn turn = null;
            if (!ticket.isAdmitted()) {
                turn = triage.beforeSignIn(ticket, source);
                request.setAttribute(ATTRIBUTE, turn != null ? turn : ticket);
            }
            if (turn == null || await(turn, request, response)) {
                chain.doFilter(request, response);
                served = true;
            }
        } finally {
            if (served && request.isAsyncStarted()) {
                endLater(ticket, request, response);
            } else {
                overload.end(ticket, served && Triage.isTimed(response.getStatus()), pattern(request));
            }
        }
    }

    private void afterSignIn(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        Object ranked = request.getAttribute(ATTRIBUTE);
        if (ranked instanceof Ticket ticket) {
            Turn turn = triage.afterSignIn(ticket, new ServletSource(request, requests));
            request.setAttribute(ATTRIBUTE, turn);
            if (!await(turn, request, response)) {
                return;
            }
        }
        if (triage.looksUp(ranked != null)) {
            triage.serving(new ServletSource(request, requests));
        }
        chain.doFilter(request, response);
    }

    /** Answers the request unless its turn comes. */
    private boolean await(Turn turn, HttpServletRequest request, HttpServletResponse response) throws IOException {
        Threads.completes(turn.admitted(), PATIENCE_NANOS);
        if (turn.admitted().cancel(false) || turn.admitted().join()) {
            return true;
        }
        Decision refusal = triage.shed(turn);
        LimitedRequest limited = LimitedRequest.of(request);
        if (limited != null) {
            Waiter.join(limited.request().admission().turnAway(refusal));
        }
        rejections.answerInFilter(request, response, refusal);
        return false;
    }

    private void endLater(Ticket ticket, HttpServletRequest request, HttpServletResponse response) {
        String pattern = pattern(request);
        if (response.isCommitted()
                || Triage.isStream(response.getContentType(), request.getAttribute(LimitedRequest.HANDLER))) {
            overload.end(ticket, false, pattern);
            return;
        }
        overload.leftThread(ticket);
        request.getAsyncContext()
                .addListener(new AsyncEnd(
                        () -> overload.end(ticket, false, pattern),
                        () -> overload.end(ticket, Triage.isTimed(response.getStatus()), pattern)));
    }

    private static @Nullable String pattern(HttpServletRequest request) {
        return request.getAttribute(ServletSource.MAPPING + "bestMatchingPattern") instanceof String pattern
                ? servletPrefix(request) + pattern
                : null;
    }

    /** A handler's pattern is what follows {@code spring.mvc.servlet.path}. */
    private static String servletPrefix(HttpServletRequest request) {
        return request.getPathInfo() == null ? "" : request.getServletPath();
    }

    /** Where a request takes its turn if it had to sign in first. A plain bean, as {@link RateLimitFilter.AfterSignIn} is. */
    record AfterSignIn(OverloadFilter first, int getOrder) implements Filter, Ordered {

        @Override
        public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain)
                throws IOException, ServletException {
            first.afterSignIn((HttpServletRequest) request, (HttpServletResponse) response, chain);
        }
    }

    /** Its beans are defined before those of the configuration that imports it, so that each filter comes just before the one whose order it takes. */
    @Configuration(proxyBeanMethods = false)
    @Conditional(Triage.Enabled.class)
    static final class Registration {

        @Bean
        FilterRegistrationBean<OverloadFilter> ratelimitOverloadFilter(
                Triage triage,
                Requests requests,
                Rejections rejections,
                @Qualifier("ratelimitFilterRegistration") FilterRegistrationBean<?> rules) {
            FilterRegistrationBean<OverloadFilter> registration =
                    new FilterRegistrationBean<>(new OverloadFilter(triage, requests, rejections));
            registration.setName("ratelimitOverload");
            registration.setDispatcherTypes(DispatcherType.REQUEST);
            registration.setOrder(rules.getOrder());
            return registration;
        }

        @Bean
        AfterSignIn ratelimitOverloadAfterSignIn(
                FilterRegistrationBean<OverloadFilter> first, RateLimitFilter.AfterSignIn rules) {
            return new AfterSignIn(Objects.requireNonNull(first.getFilter()), rules.getOrder());
        }
    }
}
