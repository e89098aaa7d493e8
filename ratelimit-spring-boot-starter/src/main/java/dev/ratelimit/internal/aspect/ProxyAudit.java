package dev.ratelimit.internal.aspect;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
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

/**
 * Warns of annotated beans that Spring did not proxy. It cannot refuse them: a test's mock of such a bean looks the
 * same.
 */
public final class ProxyAudit implements SmartInitializingSingleton {

    private static final Logger LOG = LoggerFactory.getLogger(ProxyAudit.class);

    private final Declarations declarations;
    private final SingletonBeanRegistry beans;
    private final boolean enabled;

    public ProxyAudit(Declarations declarations, SingletonBeanRegistry beans, boolean enabled) {
        this.declarations = declarations;
        this.beans = beans;
        this.enabled = enabled;
    }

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
                .filter(method -> proxy == null || (AopUtils.isCglibProxy(proxy) && isFinal(method)))
                .map(Declaration::describe)
                .sorted()
                .toList();
        if (!missed.isEmpty()) {
            LOG.warn(
                    "@RateLimited has no effect on {} of bean '{}'. {}",
                    missed,
                    name,
                    proxy != null
                            ? "A proxy cannot intercept a final method."
                            : "Spring did not proxy the bean: it was registered as a ready object, or made early for a "
                                    + "post-processor. Declare it as a bean, and inject it there with @Lazy or ObjectProvider.");
        }
    }

    private static boolean isFinal(Method method) {
        return Modifier.isFinal(method.getModifiers());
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
