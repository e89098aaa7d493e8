package dev.ratelimit.internal.aspect;

import dev.ratelimit.internal.config.Settings;
import java.lang.reflect.Modifier;
import org.springframework.aop.config.AopConfigUtils;
import org.springframework.aop.framework.autoproxy.AutoProxyUtils;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.ImportBeanDefinitionRegistrar;
import org.springframework.context.annotation.Role;
import org.springframework.core.PriorityOrdered;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotationMetadata;
import org.springframework.stereotype.Controller;
import org.springframework.util.function.SingletonSupplier;

/** Applies {@code @RateLimited}, with plain Spring AOP and no AspectJ. */
@Configuration(proxyBeanMethods = false)
@Import(AnnotationConfiguration.Proxying.class)
final class AnnotationConfiguration {

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static Declarations ratelimitDeclarations(Environment environment) {
        return new Declarations(usesClassProxies(environment));
    }

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static RateLimitAdvisor ratelimitAdvisor(Declarations declarations, ObjectProvider<MethodLimiter> limiter) {
        return new RateLimitAdvisor(declarations, SingletonSupplier.of(limiter::getObject), method -> true);
    }

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static AdviceOrder ratelimitAdviceOrder(Declarations declarations) {
        return new AdviceOrder(declarations);
    }

    @Bean
    ProxyAudit ratelimitProxyAudit(
            Declarations declarations, Settings settings, ConfigurableApplicationContext context) {
        return new ProxyAudit(declarations, context.getBeanFactory(), settings.enabled());
    }

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static SubclassProxies ratelimitSubclassProxies(
            Declarations declarations, ConfigurableListableBeanFactory beans, Environment environment) {
        return new SubclassProxies(declarations, beans, usesClassProxies(environment));
    }

    private static boolean usesClassProxies(Environment environment) {
        return environment.getProperty("spring.aop.proxy-target-class", Boolean.class, true);
    }

    /** Boot does the same unless its AOP auto-configuration is off, and then the annotation would be too. */
    static final class Proxying implements ImportBeanDefinitionRegistrar {
        @Override
        public void registerBeanDefinitions(AnnotationMetadata metadata, BeanDefinitionRegistry registry) {
            AopConfigUtils.registerAutoProxyCreatorIfNecessary(registry);
        }
    }

    /**
     * Asks Spring to proxy each annotated bean by subclassing it, so that it can still be injected by its class. Boot asks
     * that for every bean unless its AOP is off, and then the application's other beans must keep the proxies they had.
     * Where interfaces are preferred it asks only for controllers, whose handlers Spring MVC cannot call through one.
     */
    record SubclassProxies(Declarations declarations, ConfigurableListableBeanFactory beans, boolean everyBean)
            implements BeanPostProcessor, PriorityOrdered {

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
            return AnnotatedElementUtils.hasAnnotation(type, Controller.class)
                    && !Modifier.isFinal(type.getModifiers());
        }
    }
}
