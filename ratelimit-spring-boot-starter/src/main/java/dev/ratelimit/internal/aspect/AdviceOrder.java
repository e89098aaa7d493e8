package dev.ratelimit.internal.aspect;

import dev.ratelimit.RateLimitExceededException;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.Pointcut;
import org.springframework.aop.PointcutAdvisor;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.beans.factory.config.SmartInstantiationAwareBeanPostProcessor;

/**
 * Moves the limiter inside a method's cache and retries, so that it is charged when the method really runs. An order
 * value cannot say that: the cache and transactions share the lowest one, and the limiter belongs between them. The
 * application's advisors keep their order. Ahead of {@code @Async} goes an advisor that notes who is calling.
 */
record AdviceOrder(Declarations declarations) implements SmartInstantiationAwareBeanPostProcessor {

    private static final Set<String> CACHES = Set.of(
            "org.springframework.cache.interceptor.CacheInterceptor",
            "org.springframework.cache.jcache.interceptor.JCacheInterceptor");
    private static final Set<String> RETRIES = Set.of(
            "org.springframework.resilience.retry.AbstractRetryInterceptor",
            "org.springframework.retry.annotation.AnnotationAwareRetryOperationsInterceptor");

    private static final Set<String> ASYNC = Set.of("org.springframework.aop.interceptor.AsyncExecutionInterceptor");

    /** A bean in a circular reference gets its proxy here, and not after its initialization. */
    @Override
    public Object getEarlyBeanReference(Object bean, String name) {
        return postProcessAfterInitialization(bean, name);
    }

    /** Having no order, this runs after the post-processors that add advisors. */
    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof Advised proxy && !proxy.isFrozen()) {
            List<Advisor> chain = List.of(proxy.getAdvisors());
            List<Advisor> limiters =
                    chain.stream().filter(RateLimitAdvisor.class::isInstance).toList();
            // There are several if the proxy has been here before, under another bean name.
            if (limiters.size() == 1) {
                arrange(proxy, chain, (RateLimitAdvisor) limiters.get(0));
            }
        }
        return bean;
    }

    private void arrange(Advised proxy, List<Advisor> chain, RateLimitAdvisor limiter) {
        Class<?> type = Objects.requireNonNull(proxy.getTargetClass());
        Map<Method, Advisor> movedBehind = new HashMap<>();
        for (Advisor advisor : chain) {
            if (is(advisor, ASYNC)) {
                proxy.addAdvisor(
                        proxy.indexOf(advisor), limiter.beforeAsync(method -> advises(advisor, method.method(), type)));
            }
            boolean retry = is(advisor, RETRIES);
            if (!retry && !is(advisor, CACHES)) {
                continue;
            }
            List<Method> advised = declarations.limitedMethods(type).stream()
                    .filter(method -> advises(advisor, method, type))
                    // A controller's limit is on its callers, whether or not their answers come from a cache.
                    .filter(method -> retry
                            || !Objects.requireNonNull(declarations.find(method, type))
                                    .mapped())
                    .toList();
            if (chain.indexOf(advisor) > chain.indexOf(limiter)) {
                advised.forEach(method -> movedBehind.put(method, advisor));
            }
            if (retry && !advised.isEmpty()) {
                RetryBrake.fit(proxy, advisor, limiter.only(method -> advised.contains(method.method())));
            }
        }
        if (!movedBehind.isEmpty()) {
            proxy.replaceAdvisor(limiter, limiter.only(method -> !movedBehind.containsKey(method.method())));
            for (Advisor advisor : Set.copyOf(movedBehind.values())) {
                // Behind a retry, the next place is taken by its brake.
                int place = proxy.indexOf(advisor) + (is(advisor, RETRIES) ? 2 : 1);
                proxy.addAdvisor(place, limiter.only(method -> advisor.equals(movedBehind.get(method.method()))));
            }
        }
    }

    private static boolean advises(Advisor advisor, Method method, Class<?> type) {
        return advisor instanceof PointcutAdvisor pointed
                && pointed.getPointcut().getMethodMatcher().matches(method, type);
    }

    private static boolean is(Advisor advisor, Set<String> kinds) {
        return Stream.<Class<?>>iterate(advisor.getAdvice().getClass(), Objects::nonNull, Class::getSuperclass)
                .anyMatch(type -> kinds.contains(type.getName()));
    }

    /**
     * Stops one call's retries when they repeat a long refusal with hardly a pause. A retry ends only on success, so the
     * advice inside it reports one, and the advice outside it throws the refusal after all.
     */
    private static final class RetryBrake {

        private static final String ATTRIBUTE = RetryBrake.class.getName();
        private static final long SHORT_PAUSE_NANOS = Duration.ofMillis(100).toNanos();
        private static final Duration LONG_REFUSAL = Duration.ofSeconds(1);
        private static final String NO_RECOVERY = "org.springframework.retry.ExhaustedRetryException";

        private boolean refused;
        private long refusedAt;

        /** Puts one advisor on each side of the retry's. */
        static void fit(Advised proxy, Advisor retry, Pointcut methods) {
            int place = proxy.indexOf(retry);
            proxy.addAdvisor(place + 1, new DefaultPointcutAdvisor(methods, (MethodInterceptor) RetryBrake::inside));
            proxy.addAdvisor(place, new DefaultPointcutAdvisor(methods, (MethodInterceptor) RetryBrake::outside));
        }

        private static @Nullable Object outside(MethodInvocation call) throws Throwable {
            ((ProxyMethodInvocation) call).setUserAttribute(ATTRIBUTE, new RetryBrake());
            Object result;
            try {
                result = call.proceed();
            } catch (RuntimeException e) {
                // Spring Retry wraps what no @Recover method takes, and a wrapped refusal would be answered with 500.
                throw e.getClass().getName().equals(NO_RECOVERY)
                                && e.getCause() instanceof RateLimitExceededException refusal
                        ? refusal
                        : e;
            }
            if (result instanceof Stopped stopped) {
                throw stopped.refusal();
            }
            return result;
        }

        private static @Nullable Object inside(MethodInvocation attempt) throws Throwable {
            long began = System.nanoTime();
            try {
                return attempt.proceed();
            } catch (RateLimitExceededException refusal) {
                if (((ProxyMethodInvocation) attempt).getUserAttribute(ATTRIBUTE) instanceof RetryBrake brake
                        && brake.stops(refusal, began)) {
                    return new Stopped(refusal);
                }
                throw refusal;
            }
        }

        private boolean stops(RateLimitExceededException refusal, long began) {
            boolean tight = refused && began - refusedAt < SHORT_PAUSE_NANOS;
            refused = true;
            refusedAt = System.nanoTime();
            return tight && refusal.decision().retryAfter().compareTo(LONG_REFUSAL) > 0;
        }

        private record Stopped(RateLimitExceededException refusal) {}
    }
}
