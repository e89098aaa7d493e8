package dev.ratelimit.internal.aspect;

import dev.ratelimit.internal.config.Settings;
import org.springframework.aop.config.AopConfigUtils;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.ImportBeanDefinitionRegistrar;
import org.springframework.context.annotation.Role;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotationMetadata;
import org.springframework.util.function.SingletonSupplier;

/** Applies {@code @RateLimited}, with plain Spring AOP and no AspectJ. */
@Configuration(proxyBeanMethods = false)
@Import(AnnotationConfiguration.Proxying.class)
public final class AnnotationConfiguration {

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static Declarations ratelimitDeclarations(Environment environment) {
        return new Declarations(usesClassProxies(environment));
    }

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static RateLimitAdvisor ratelimitAdvisor(Declarations declarations, ObjectProvider<MethodLimiter> limiter) {
        return new RateLimitAdvisor(declarations, SingletonSupplier.of(limiter::getObject));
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
}
