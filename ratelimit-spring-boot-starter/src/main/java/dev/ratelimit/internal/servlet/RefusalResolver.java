package dev.ratelimit.internal.servlet;

import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.http.Refusals;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.core.Ordered;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.context.request.ServletWebRequest;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.servlet.ModelAndView;
import org.springframework.web.servlet.handler.HandlerExceptionResolverComposite;
import org.springframework.web.servlet.mvc.method.annotation.ExceptionHandlerExceptionResolver;
import org.springframework.web.servlet.mvc.method.annotation.ServletInvocableHandlerMethod;

/** Answers a refusal thrown inside Spring MVC, before a catch-all handler can turn it into a 500. */
final class RefusalResolver implements HandlerExceptionResolver, Ordered, Rejections.Advice {

    private final Supplier<Rejections> rejections;

    // Not a bean: Spring MVC would take it for a resolver of every exception.
    private final Supplier<RefusalHandlers> handlers;

    /** Both are found on first use, because they lead back to this bean. */
    RefusalResolver(ApplicationContext context) {
        rejections = SingletonSupplier.of(() -> context.getBean(Rejections.class));
        handlers = SingletonSupplier.of(() -> new RefusalHandlers(context));
    }

    @Override
    public boolean answer(HttpServletRequest request, HttpServletResponse response, Decision refusal) {
        return handlers.get().answer(request, response, refusal);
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

        private final Refusals.Handlers methods;

        /** Borrows the argument resolvers and converters of the application's own resolver. */
        RefusalHandlers(ApplicationContext context) {
            methods = new Refusals.Handlers(context);
            context.getBeanProvider(HandlerExceptionResolver.class)
                    .orderedStream()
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
            if (!methods.hasAdvice()) {
                return false;
            }
            ModelAndView result = resolveException(request, response, null, new RateLimitExceededException(refusal));
            return result != null && result.isEmpty();
        }

        @Override
        protected @Nullable ServletInvocableHandlerMethod getExceptionHandlerMethod(
                @Nullable HandlerMethod handler, Exception exception, ServletWebRequest request) {
            // With nothing to borrow, nothing could render what a handler returns.
            return getReturnValueHandlers() == null
                    ? null
                    : methods.find(handler)
                            .map(ServletInvocableHandlerMethod::new)
                            .orElse(null);
        }

        private void borrowFrom(ExceptionHandlerExceptionResolver own) {
            setArgumentResolvers(
                    Objects.requireNonNull(own.getArgumentResolvers()).getResolvers());
            setReturnValueHandlers(
                    Objects.requireNonNull(own.getReturnValueHandlers()).getHandlers());
        }
    }
}
