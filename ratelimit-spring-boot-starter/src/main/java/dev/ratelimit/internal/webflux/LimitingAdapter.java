package dev.ratelimit.internal.webflux;

import dev.ratelimit.internal.aspect.Declarations;
import dev.ratelimit.internal.aspect.HandlerCall;
import dev.ratelimit.internal.aspect.LimitedMethod;
import dev.ratelimit.internal.aspect.MethodLimiter;
import dev.ratelimit.internal.http.Refusals;
import dev.ratelimit.internal.route.Patterns;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.BeanFactoryUtils;
import org.springframework.context.ApplicationContext;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.AnnotationAwareOrderComparator;
import org.springframework.http.server.PathContainer;
import org.springframework.ui.Model;
import org.springframework.util.ClassUtils;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.reactive.DispatchExceptionHandler;
import org.springframework.web.reactive.HandlerAdapter;
import org.springframework.web.reactive.HandlerResult;
import org.springframework.web.reactive.resource.ResourceWebHandler;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * Stands before WebFlux's own handler adapters, where Spring MVC would have an interceptor. It applies the rules of the path that
 * was routed by, charges the handler's annotations, and answers a refusal before a catch-all handler can turn it into a 500.
 */
final class LimitingAdapter implements HandlerAdapter, DispatchExceptionHandler, Ordered {

    private static final Method TO_STRING = ClassUtils.getMethod(Object.class, "toString");

    private final ApplicationContext application;
    private final Declarations declarations;
    private final Supplier<MethodLimiter> limiter;
    private final Supplier<ReactiveRejections> rejections;
    // A management port has adapters of its own, and inherits this one.
    private final Map<ApplicationContext, List<HandlerAdapter>> adapters = new ConcurrentHashMap<>();

    LimitingAdapter(ApplicationContext application, Declarations declarations) {
        this.application = application;
        this.declarations = declarations;
        limiter = SingletonSupplier.of(() -> application.getBean(MethodLimiter.class));
        rejections = SingletonSupplier.of(() -> application.getBean(ReactiveRejections.class));
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }

    @Override
    public boolean supports(Object handler) {
        return next(application, handler) != null;
    }

    @Override
    public Mono<HandlerResult> handle(ServerWebExchange exchange, Object handler) {
        HandlerAdapter next = Objects.requireNonNull(
                next(Objects.requireNonNullElse(exchange.getApplicationContext(), application), handler));
        LimitedExchange limited = LimitedExchange.of(exchange);
        if (limited == null) {
            return next.handle(exchange, handler).map(this::answeringRefusals);
        }
        PathContainer path = exchange.getRequest().getPath().pathWithinApplication();
        Mono<HandlerResult> handling = Mono.defer(() -> handler instanceof HandlerMethod method
                ? charge(limited, exchange, method, next)
                : next.handle(exchange, handler));
        return limited.atHandler(
                        exchange, handler instanceof ResourceWebHandler ? Patterns.asFile(path) : path, handling)
                .map(this::answeringRefusals);
    }

    @Override
    public Mono<HandlerResult> handleError(ServerWebExchange exchange, Throwable failure) {
        return rejections.get().answerIfRefusal(exchange, failure).then(Mono.empty());
    }

    private Mono<HandlerResult> charge(
            LimitedExchange limited, ServerWebExchange exchange, HandlerMethod handler, HandlerAdapter next) {
        LimitedMethod method = declarations.find(handler.getMethod(), AopUtils.getTargetClass(handler.getBean()));
        if (method == null) {
            return next.handle(exchange, handler);
        }
        limited.expect(handler);
        HandlerCall call = new HandlerCall(limiter.get(), method, limited);
        Object standIn = call.standIn(handler.getBean());
        return call.beforeArguments()
                .then(Mono.defer(
                        () -> next.handle(exchange, standIn == null ? handler : new OnStandIn(handler, standIn))))
                .singleOptional()
                .flatMap(first -> {
                    HandlerCall.Postponed postponed = call.postponed();
                    if (postponed == null) {
                        return Mono.justOrEmpty(first);
                    }
                    // Spring gives no result for a null where the handler may have written the response. Any other
                    // method of the controller's brings the same model and exception handlers.
                    return Mono.justOrEmpty(first)
                            .switchIfEmpty(Mono.defer(
                                    () -> next.handle(exchange, new HandlerMethod(handler.getBean(), TO_STRING))))
                            .flatMap(like -> resume(postponed, exchange, handler, like, first));
                });
    }

    private Mono<HandlerResult> resume(
            HandlerCall.Postponed call,
            ServerWebExchange exchange,
            HandlerMethod handler,
            HandlerResult like,
            Optional<HandlerResult> ofNull) {
        DispatchExceptionHandler failures =
                Objects.requireNonNull(answeringRefusals(like).getExceptionHandler());
        return call.result()
                .map(value -> {
                    for (Object argument : call.arguments()) {
                        if (argument instanceof Model model && model != like.getModel()) {
                            like.getModel().addAllAttributes(model.asMap());
                        }
                    }
                    return new HandlerResult(handler, value, handler.getReturnType(), like.getBindingContext())
                            .setExceptionHandler(failures);
                })
                .switchIfEmpty(Mono.justOrEmpty(ofNull))
                .onErrorResume(failure -> failures.handleError(exchange, failure));
    }

    private HandlerResult answeringRefusals(HandlerResult result) {
        DispatchExceptionHandler own = result.getExceptionHandler();
        return own == null
                ? result
                : result.setExceptionHandler((exchange, failure) -> Refusals.in(failure) == null
                        ? own.handleError(exchange, failure)
                        : handleError(exchange, failure));
    }

    private @Nullable HandlerAdapter next(ApplicationContext serving, Object handler) {
        List<HandlerAdapter> others = adapters.computeIfAbsent(
                serving,
                first ->
                        BeanFactoryUtils.beansOfTypeIncludingAncestors(serving, HandlerAdapter.class, true, false)
                                .values()
                                .stream()
                                .filter(adapter -> !(adapter instanceof LimitingAdapter))
                                .sorted(AnnotationAwareOrderComparator.INSTANCE)
                                .toList());
        for (HandlerAdapter adapter : others) {
            if (adapter.supports(handler)) {
                return adapter;
            }
        }
        return null;
    }

    private static final class OnStandIn extends HandlerMethod {

        OnStandIn(HandlerMethod handler, Object standIn) {
            super(handler, standIn, false);
        }
    }
}
