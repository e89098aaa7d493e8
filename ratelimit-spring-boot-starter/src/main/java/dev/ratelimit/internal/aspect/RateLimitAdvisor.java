package dev.ratelimit.internal.aspect;

import java.lang.reflect.Method;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ClassFilter;
import org.springframework.aop.Pointcut;
import org.springframework.aop.PointcutAdvisor;
import org.springframework.aop.support.StaticMethodMatcherPointcut;
import org.springframework.core.Ordered;

/** Puts the interceptor around every annotated method. */
public final class RateLimitAdvisor extends StaticMethodMatcherPointcut implements PointcutAdvisor, Ordered {

    private final Declarations declarations;
    private final Supplier<MethodLimiter> limiter;

    /** The limiter is looked up on first use, because advisors are made before ordinary beans may be. */
    public RateLimitAdvisor(Declarations declarations, Supplier<MethodLimiter> limiter) {
        this.declarations = declarations;
        this.limiter = limiter;
    }

    @Override
    public ClassFilter getClassFilter() {
        return declarations::scan;
    }

    @Override
    public boolean matches(Method method, Class<?> targetClass) {
        return declarations.find(method, targetClass) != null;
    }

    @Override
    public Pointcut getPointcut() {
        return this;
    }

    @Override
    public MethodInterceptor getAdvice() {
        return this::intercept;
    }

    /** Outside method security, caching and transactions, so that a refusal costs none of them. */
    @Override
    public int getOrder() {
        return 0;
    }

    private @Nullable Object intercept(MethodInvocation invocation) throws Throwable {
        Object target = invocation.getThis();
        Class<?> targetClass = target == null ? invocation.getMethod().getDeclaringClass() : target.getClass();
        LimitedMethod method = declarations.find(invocation.getMethod(), targetClass);
        return method == null ? invocation.proceed() : limiter.get().call(method, targetClass, invocation);
    }
}
