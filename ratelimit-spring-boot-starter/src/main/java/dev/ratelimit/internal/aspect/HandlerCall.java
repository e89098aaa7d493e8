package dev.ratelimit.internal.aspect;

import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.engine.BlockingCalls;
import dev.ratelimit.internal.reactor.ReactiveRequest;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.cglib.proxy.Callback;
import org.springframework.cglib.proxy.Factory;
import org.springframework.cglib.proxy.MethodInterceptor;
import org.springframework.objenesis.SpringObjenesis;
import reactor.core.publisher.Mono;

/**
 * A WebFlux request's call of a limited handler. A reactive handler waits for its own turn, in {@link MethodLimiter}. One that
 * returns a plain value could only do so by blocking. So Spring calls a stand-in for its bean, which puts the call off if a rule
 * needs the arguments.
 */
public final class HandlerCall {

    private static final SpringObjenesis INSTANCES = new SpringObjenesis();

    private final MethodLimiter limiter;
    private final LimitedMethod handler;
    private final ReactiveRequest request;
    private volatile @Nullable Postponed postponed;

    /** A call for which the stand-in returned null. The result is empty if the handler returns null too. */
    public record Postponed(List<@Nullable Object> arguments, Mono<Object> result) {}

    public HandlerCall(MethodLimiter limiter, LimitedMethod handler, ReactiveRequest request) {
        this.limiter = limiter;
        this.handler = handler;
        this.request = request;
    }

    /** Charges the rules that need no arguments, so that a request whose arguments cannot be read counts too. */
    public Mono<Void> beforeArguments() {
        return request.identify(limiter.rules(handler, request))
                .then(request.admit(() -> limiter.owedBeforeArguments(handler, request)));
    }

    /** Another instance of the bean's proxy class, or null if the handler needs none. */
    public @Nullable Object standIn(Object bean) {
        if (handler.returns() != LimitedMethod.Returns.AT_ONCE || !(bean instanceof Factory proxy)) {
            return null;
        }
        Callback[] callbacks = proxy.getCallbacks();
        for (int i = 0; i < callbacks.length; i++) {
            if (callbacks[i] instanceof MethodInterceptor own) {
                callbacks[i] =
                        (MethodInterceptor) (standIn, method, arguments, direct) -> method.equals(handler.method())
                                ? call(arguments, () -> own.intercept(bean, method, arguments, direct))
                                : own.intercept(bean, method, arguments, direct);
            }
        }
        Factory standIn = INSTANCES.newInstance(proxy.getClass());
        standIn.setCallbacks(callbacks);
        return standIn;
    }

    public @Nullable Postponed postponed() {
        return postponed;
    }

    private @Nullable Object call(@Nullable Object[] arguments, BlockingCalls.Work<Throwable> proxied)
            throws Throwable {
        if (limiter.needsArguments(handler, request)) {
            postponed = new Postponed(
                    Arrays.asList(arguments),
                    request.admit(() -> limiter.owedWithArguments(handler, request, arguments))
                            .then(Mono.defer(() -> {
                                try {
                                    return Mono.justOrEmpty(paid(proxied));
                                } catch (Throwable failure) {
                                    return Mono.error(failure);
                                }
                            })));
            return null;
        }
        try {
            return paid(proxied);
        } catch (RateLimitExceededException refusal) {
            // Thrown from here, it would go straight to any catch-all exception handler.
            postponed = new Postponed(Arrays.asList(arguments), Mono.error(refusal));
            return null;
        }
    }

    private @Nullable Object paid(BlockingCalls.Work<Throwable> proxied) throws Throwable {
        Objects.requireNonNull(request.enclosing()).commit();
        return MethodLimiter.callPaid(handler, proxied);
    }
}
