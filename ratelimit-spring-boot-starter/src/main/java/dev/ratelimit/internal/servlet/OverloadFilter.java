package dev.ratelimit.internal.servlet;

import dev.ratelimit.Decision;
import dev.ratelimit.internal.http.OverloadConfiguration;
import dev.ratelimit.internal.http.Triage;
import dev.ratelimit.internal.http.Triage.Turn;
import dev.ratelimit.internal.overload.Overload;
import dev.ratelimit.internal.overload.Ticket;
import dev.ratelimit.internal.support.Threads;
import dev.ratelimit.internal.support.Waiter;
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
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.Ordered;

/** Overload protection, just before the first stage of the rules, so that a shed request reaches no store. */
public final class OverloadFilter implements Filter {

    private static final String ATTRIBUTE = OverloadFilter.class.getName();
    private static final String MAPPING = "org.springframework.web.servlet.HandlerMapping.";

    /** Far longer than any turn takes to be decided. After it the request goes ahead. */
    private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(10);

    private final Triage triage;
    private final Overload overload;
    private final LimitedRequests requests;
    private final Rejections rejections;
    private volatile boolean watching;

    private OverloadFilter(Triage triage, LimitedRequests requests, Rejections rejections) {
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
            watch(Connections.executor(request));
        }
        ServletSource source = requests.source(request);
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
            Turn turn = triage.afterSignIn(ticket, requests.source(request));
            request.setAttribute(ATTRIBUTE, turn);
            if (!await(turn, request, response)) {
                return;
            }
        }
        if (triage.looksUp(ranked != null)) {
            triage.serving(requests.source(request));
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
            Waiter.join(limited.admission().turnAway(refusal));
        }
        rejections.answerInFilter(request, response, refusal, Optional::empty);
        return false;
    }

    private void endLater(Ticket ticket, HttpServletRequest request, HttpServletResponse response) {
        String pattern = pattern(request);
        if (response.isCommitted()
                || Triage.isStream(response.getContentType(), request.getAttribute(MAPPING + "bestMatchingHandler"))) {
            overload.end(ticket, false, pattern);
            return;
        }
        overload.leftThread(ticket);
        request.getAsyncContext().addListener(new AsyncListener() {
            @Override
            public void onComplete(AsyncEvent event) {
                overload.end(ticket, Triage.isTimed(response.getStatus()), pattern);
            }

            @Override
            public void onTimeout(AsyncEvent event) {
                overload.end(ticket, false, pattern);
            }

            @Override
            public void onError(AsyncEvent event) {
                overload.end(ticket, false, pattern);
            }

            @Override
            public void onStartAsync(AsyncEvent event) {
                event.getAsyncContext().addListener(this);
            }
        });
    }

    private void watch(@Nullable Executor executor) {
        overload.watch(executor, Connections.threads(executor));
    }

    private static @Nullable String pattern(HttpServletRequest request) {
        return request.getAttribute(MAPPING + "bestMatchingPattern") instanceof String pattern
                ? servletPrefix(request) + pattern
                : null;
    }

    /** A handler's pattern is what follows {@code spring.mvc.servlet.path}. */
    private static String servletPrefix(HttpServletRequest request) {
        return request.getPathInfo() == null ? "" : request.getServletPath();
    }

    /** Where a request takes its turn if it had to sign in first. A plain bean, as {@link AfterSecurityFilter} is. */
    record AfterSignIn(OverloadFilter first, int order) implements Filter, Ordered {

        @Override
        public int getOrder() {
            return order;
        }

        @Override
        public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain)
                throws IOException, ServletException {
            first.afterSignIn((HttpServletRequest) request, (HttpServletResponse) response, chain);
        }
    }

    /** Imported before {@link ServletConfiguration}, so that each filter comes just before the one whose order it takes. */
    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    @Conditional(OverloadConfiguration.Enabled.class)
    public static final class Registration {

        @Bean
        FilterRegistrationBean<OverloadFilter> ratelimitOverloadFilter(
                Triage triage,
                LimitedRequests requests,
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
                FilterRegistrationBean<OverloadFilter> first, AfterSecurityFilter rules) {
            return new AfterSignIn(Objects.requireNonNull(first.getFilter()), rules.getOrder());
        }
    }
}
