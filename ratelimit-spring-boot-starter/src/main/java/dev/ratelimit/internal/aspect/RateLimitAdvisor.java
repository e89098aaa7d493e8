package dev.ratelimit.internal.aspect;

import java.lang.reflect.Method;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.ClassFilter;
import org.springframework.aop.Pointcut;
import org.springframework.aop.PointcutAdvisor;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.StaticMethodMatcherPointcut;
import org.springframework.core.Ordered;

/** Puts the interceptor around every annotated method. */
final class RateLimitAdvisor extends StaticMethodMatcherPointcut implements PointcutAdvisor, Ordered {

    private final Declarations declarations;
    private final Supplier<MethodLimiter> limiter;
    private final Predicate<LimitedMethod> covered;

    /** The limiter is looked up on first use, because advisors are made before ordinary beans may be. */
    RateLimitAdvisor(Declarations declarations, Supplier<MethodLimiter> limiter, Predicate<LimitedMethod> covered) {
        this.covered = covered;
        this.declarations = declarations;
        this.limiter = limiter;
    }

    /** This advisor, for only some of the annotated methods. */
    RateLimitAdvisor only(Predicate<LimitedMethod> methods) {
        return new RateLimitAdvisor(declarations, limiter, methods);
    }

    /** The advisor that goes ahead of {@code @Async}, on the caller's thread. */
    Advisor beforeAsync(Predicate<LimitedMethod> methods) {
        return new DefaultPointcutAdvisor(only(methods), (MethodInterceptor) invocation -> {
            LimitedMethod method = declarations.find(invocation.getMethod(), targetClass(invocation));
            if (method != null) {
                limiter.get().beforeAsync(method, (ProxyMethodInvocation) invocation);
            }
            return invocation.proceed();
        });
    }

    @Override
    public ClassFilter getClassFilter() {
        return declarations::scan;
    }

    @Override
    public boolean matches(Method method, Class<?> targetClass) {
        LimitedMethod found = declarations.find(method, targetClass);
        return found != null && covered.test(found);
    }

    @Override
    public Pointcut getPointcut() {
        return this;
    }

    @Override
    public MethodInterceptor getAdvice() {
        return this::intercept;
    }

    /** Outside method security and transactions, so that a refusal costs neither. But see {@link AdviceOrder}. */
    @Override
    public int getOrder() {
        return 0;
    }

    private @Nullable Object intercept(MethodInvocation invocation) throws Throwable {
        Class<?> targetClass = targetClass(invocation);
        LimitedMethod method = declarations.find(invocation.getMethod(), targetClass);
        return method == null ? invocation.proceed() : limiter.get().call(method, targetClass, invocation);
    }

    private static Class<?> targetClass(MethodInvocation invocation) {
        Object target = invocation.getThis();
        return target == null ? invocation.getMethod().getDeclaringClass() : target.getClass();
    }
}
