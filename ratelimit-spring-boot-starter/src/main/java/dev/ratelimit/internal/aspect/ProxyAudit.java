package dev.ratelimit.internal.aspect;

import dev.ratelimit.internal.text.InvalidSettingException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.SingletonBeanRegistry;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Stops start-up for an annotated bean that Spring did not proxy, whose limits would be off. */
record ProxyAudit(Declarations declarations, SingletonBeanRegistry beans, boolean enabled)
        implements SmartInitializingSingleton {

    private static final Logger LOG = LoggerFactory.getLogger(ProxyAudit.class);

    private static final String TEST_BEANS =
            "org.springframework.test.context.bean.override.internalBeanOverrideRegistry";

    @Override
    public void afterSingletonsInstantiated() {
        for (String name : beans.getSingletonNames()) {
            Object bean = beans.getSingleton(name);
            if (enabled && bean != null) {
                audit(name, bean);
            }
        }
    }

    private void audit(String name, Object bean) {
        Object proxy = limitingProxy(bean);
        Class<?> type = AopProxyUtils.ultimateTargetClass(bean);
        // Where interfaces are preferred, Spring still subclasses a bean whose interfaces are only callbacks.
        List<String> missed = declarations.limitedMethods(type).stream()
                .filter(method ->
                        proxy == null || (AopUtils.isCglibProxy(proxy) && Modifier.isFinal(method.getModifiers())))
                .map(Declaration::describe)
                .sorted()
                .toList();
        if (missed.isEmpty()) {
            return;
        }
        String problem = "@RateLimited has no effect on " + missed + " of bean '" + name + "'.";
        if (proxy != null) {
            throw new InvalidSettingException(problem, "A proxy cannot intercept a final method. Remove 'final'.");
        }
        String advice = "Spring did not proxy the bean: it was registered as a ready object, or made early for a "
                + "post-processor. Declare it as a bean, and inject it there with @Lazy or ObjectProvider.";
        if (!mayStandIn(bean)) {
            throw new InvalidSettingException(problem, advice);
        }
        LOG.warn("{} {}", problem, advice);
    }

    /** Whether this may be a test's double, or somebody else's proxy in front of the limited bean. */
    private boolean mayStandIn(Object bean) {
        ClassLoader loader = ProxyAudit.class.getClassLoader();
        if (Proxy.isProxyClass(bean.getClass())
                || bean.getClass().getName().contains("$$")
                || beans.containsSingleton(TEST_BEANS)
                || ClassUtils.isPresent("io.mockk.MockK", loader)
                || ClassUtils.isPresent("spock.lang.Specification", loader)) {
            return true;
        }
        // Mockito's mocks are of the very class that they stand for.
        String mockito = "org.mockito.internal.util.MockUtil";
        Method isMock = ClassUtils.isPresent(mockito, loader)
                ? ClassUtils.getMethodIfAvailable(ClassUtils.resolveClassName(mockito, loader), "isMock", Object.class)
                : null;
        return isMock != null && Boolean.TRUE.equals(ReflectionUtils.invokeMethod(isMock, null, bean));
    }

    /** Proxies may be nested. */
    private static @Nullable Object limitingProxy(Object bean) {
        for (Object layer = bean; layer instanceof Advised advised; layer = AopProxyUtils.getSingletonTarget(layer)) {
            if (Stream.of(advised.getAdvisors()).anyMatch(RateLimitAdvisor.class::isInstance)) {
                return layer;
            }
        }
        return null;
    }
}
