package dev.ratelimit.internal.aspect;

import java.lang.reflect.Modifier;
import org.springframework.aop.framework.autoproxy.AutoProxyUtils;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.PriorityOrdered;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.stereotype.Controller;

/**
 * Asks Spring to proxy each annotated bean by subclassing it, so that it can still be injected by its class. Boot asks
 * that for every bean unless its AOP is off, and then the application's other beans must keep the proxies they had.
 * Where interfaces are preferred it asks only for controllers, whose handlers Spring MVC cannot call through one.
 */
final class SubclassProxies implements BeanPostProcessor, PriorityOrdered {

    private final Declarations declarations;
    private final ConfigurableListableBeanFactory beans;
    private final boolean everyBean;

    SubclassProxies(Declarations declarations, ConfigurableListableBeanFactory beans, boolean everyBean) {
        this.declarations = declarations;
        this.beans = beans;
        this.everyBean = everyBean;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (beans.containsBeanDefinition(name)
                && declarations.scan(bean.getClass())
                && (everyBean || isOpenController(bean.getClass()))) {
            beans.getBeanDefinition(name).setAttribute(AutoProxyUtils.PRESERVE_TARGET_CLASS_ATTRIBUTE, true);
        }
        return bean;
    }

    /** Any {@code PriorityOrdered} runs before the post-processor that makes the proxies. */
    @Override
    public int getOrder() {
        return LOWEST_PRECEDENCE;
    }

    private static boolean isOpenController(Class<?> type) {
        return AnnotatedElementUtils.hasAnnotation(type, Controller.class) && !Modifier.isFinal(type.getModifiers());
    }
}
