package dev.ratelimit.internal.controller;

import dev.ratelimit.internal.aspect.Declarations;
import dev.ratelimit.internal.aspect.LimitedMethod;
import dev.ratelimit.internal.aspect.MethodLimiter;
import dev.ratelimit.internal.servlet.LimitedRequests;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.function.Supplier;
import org.springframework.aop.support.AopUtils;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.scheduling.annotation.Async;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.servlet.HandlerInterceptor;
import org.springframework.web.servlet.config.annotation.InterceptorRegistry;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;

/** Charges a handler's annotations before Spring MVC reads its arguments. */
record HandlerCharges(Declarations declarations, Supplier<MethodLimiter> limiter)
        implements HandlerInterceptor, WebMvcConfigurer {

    /** Last, because the application's own interceptors may be what identifies the caller. */
    @Override
    public void addInterceptors(InterceptorRegistry registry) {
        registry.addInterceptor(this).order(Ordered.LOWEST_PRECEDENCE);
    }

    @Override
    public boolean preHandle(HttpServletRequest request, HttpServletResponse response, Object handler) {
        // An asynchronous dispatch only delivers the handler's result, and at an error dispatch the request has ended.
        DispatcherType dispatch = request.getDispatcherType();
        if (handler instanceof HandlerMethod method
                && dispatch != DispatcherType.ASYNC
                && dispatch != DispatcherType.ERROR) {
            LimitedMethod limited = declarations.find(method.getMethod(), AopUtils.getTargetClass(method.getBean()));
            if (limited != null && !isAsync(method)) {
                limiter.get().beforeArguments(limited);
                LimitedRequests.writeAheadOf(handler, request);
            }
        }
        return true;
    }

    /** Such a handler is charged on its executor's thread, which could not tell that the request has paid already. */
    private static boolean isAsync(HandlerMethod method) {
        return method.hasMethodAnnotation(Async.class)
                || AnnotatedElementUtils.hasAnnotation(method.getBeanType(), Async.class);
    }
}
