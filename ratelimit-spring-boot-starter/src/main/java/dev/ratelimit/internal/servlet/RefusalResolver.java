package dev.ratelimit.internal.servlet;

import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.http.HandlerRoutes;
import dev.ratelimit.internal.http.Refusals;
import dev.ratelimit.internal.route.RequestPaths;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.lang.reflect.Method;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.context.request.ServletWebRequest;
import org.springframework.web.method.ControllerAdviceBean;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.method.annotation.ExceptionHandlerMethodResolver;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.servlet.ModelAndView;
import org.springframework.web.servlet.handler.HandlerExceptionResolverComposite;
import org.springframework.web.servlet.mvc.method.annotation.ExceptionHandlerExceptionResolver;
import org.springframework.web.servlet.mvc.method.annotation.ServletInvocableHandlerMethod;

/** Answers a refusal thrown inside Spring MVC, before a catch-all handler can turn it into a 500. */
final class RefusalResolver implements HandlerExceptionResolver, Ordered, Rejections.Mvc {

    private final Supplier<Rejections> rejections;
    private final HandlerRoutes routes;
    // Not a bean: Spring MVC would take it for a resolver of every exception.
    private final Supplier<RefusalHandlers> handlers;

    /** Both suppliers are asked on first use, because they lead back to this bean. */
    public RefusalResolver(
            Supplier<Rejections> rejections,
            HandlerRoutes routes,
            Supplier<Stream<HandlerExceptionResolver>> resolvers) {
        this.rejections = SingletonSupplier.of(rejections);
        this.routes = routes;
        handlers = SingletonSupplier.of(() -> new RefusalHandlers(resolvers.get()));
    }

    @Override
    public boolean answer(HttpServletRequest request, HttpServletResponse response, Decision refusal) {
        return handlers.get().answer(request, response, refusal);
    }

    @Override
    public Optional<String> route(HttpServletRequest request) {
        return RequestPaths.goesToAnotherServlet(request)
                ? Optional.empty()
                : routes.find(request.getMethod(), RequestPaths.of(request));
    }

    @Override
    public @Nullable ModelAndView resolveException(
            HttpServletRequest request, HttpServletResponse response, @Nullable Object handler, Exception exception) {
        RateLimitExceededException refusal = Refusals.in(exception);
        if (refusal == null || response.isCommitted()) {
            return null;
        }
        rejections.get().writeHead(request, response, refusal.decision());
        HttpServletResponse body = UploadDrain.bufferIfUpload(request, response);
        ModelAndView answer = handlers.get()
                .resolveException(request, body, handler instanceof HandlerMethod ? handler : null, refusal);
        try {
            if (answer == null) {
                rejections.get().writeBody(request, body, refusal.decision());
            }
            UploadDrain.send(request, body);
        } catch (IOException callerHasGone) {
            // There is nobody left to tell.
        }
        return answer != null ? answer : new ModelAndView();
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }

    /** Runs the {@code @ExceptionHandler} that names {@link RateLimitExceededException}, and never a catch-all. */
    private static final class RefusalHandlers extends ExceptionHandlerExceptionResolver {

        private final Map<ControllerAdviceBean, Method> inAdvice = new LinkedHashMap<>();
        private final Map<Class<?>, Optional<Method>> inControllers = new ConcurrentHashMap<>();

        /** Borrows the advice, argument resolvers and converters of the application's own resolver. */
        RefusalHandlers(Stream<HandlerExceptionResolver> resolvers) {
            resolvers
                    .flatMap(resolver -> resolver instanceof HandlerExceptionResolverComposite composite
                            ? composite.getExceptionResolvers().stream()
                            : Stream.of(resolver))
                    .filter(ExceptionHandlerExceptionResolver.class::isInstance)
                    .map(ExceptionHandlerExceptionResolver.class::cast)
                    .findFirst()
                    .ifPresent(this::borrowFrom);
        }

        /** A filter cannot render a view, so a handler that returns one leaves the body to the default. */
        boolean answer(HttpServletRequest request, HttpServletResponse response, Decision refusal) {
            if (inAdvice.isEmpty()) {
                return false;
            }
            ModelAndView result = resolveException(request, response, null, new RateLimitExceededException(refusal));
            return result != null && result.isEmpty();
        }

        @Override
        protected @Nullable ServletInvocableHandlerMethod getExceptionHandlerMethod(
                @Nullable HandlerMethod handler, Exception exception, ServletWebRequest request) {
            Class<?> controller = handler == null ? null : handler.getBeanType();
            if (handler != null) {
                Optional<Method> own = inControllers.computeIfAbsent(
                        handler.getBeanType(), type -> Refusals.handlerIn(new ExceptionHandlerMethodResolver(type)));
                if (own.isPresent()) {
                    return new ServletInvocableHandlerMethod(handler.getBean(), own.get());
                }
            }
            return inAdvice.entrySet().stream()
                    .filter(advice -> advice.getKey().isApplicableToBeanType(controller))
                    .findFirst()
                    .map(advice ->
                            new ServletInvocableHandlerMethod(advice.getKey().resolveBean(), advice.getValue()))
                    .orElse(null);
        }

        private void borrowFrom(ExceptionHandlerExceptionResolver own) {
            setArgumentResolvers(
                    Objects.requireNonNull(own.getArgumentResolvers()).getResolvers());
            setReturnValueHandlers(
                    Objects.requireNonNull(own.getReturnValueHandlers()).getHandlers());
            own.getExceptionHandlerAdviceCache()
                    .forEach((advice, methods) ->
                            Refusals.handlerIn(methods).ifPresent(method -> inAdvice.put(advice, method)));
        }
    }
}
