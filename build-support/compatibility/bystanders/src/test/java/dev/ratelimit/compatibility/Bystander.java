package dev.ratelimit.compatibility;

import dev.ratelimit.testing.Wait;
import java.util.function.Supplier;
import org.springframework.aop.support.AopUtils;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionEvaluationReport;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.web.servlet.ServletContextInitializer;
import org.springframework.cache.CacheManager;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.cache.interceptor.SimpleKey;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** An application that knows nothing of the starter. It prints what Boot made of its class path, and ends. */
@EnableAutoConfiguration
@EnableCaching
@Configuration(proxyBeanMethods = false)
class Bystander {

    static final String FACT = "fact: ";

    static class Prices implements Supplier<Integer> {
        private int lookUps;

        @Override
        @Cacheable("prices")
        public Integer get() {
            return ++lookUps;
        }
    }

    @Bean
    Prices prices() {
        return new Prices();
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication
    static class Web {
        /** As a filter that uses a repository does, this starts Hibernate under the server's class loader. */
        @Bean
        ServletContextInitializer early(ApplicationContext context) {
            if (context.containsBean("entityManagerFactory")) {
                context.getBean("entityManagerFactory");
            }
            return servletContext -> {};
        }
    }

    public static void main(String[] args) {
        try (ConfigurableApplicationContext context = SpringApplication.run(Bystander.class, args)) {
            ConditionEvaluationReport.get(context.getBeanFactory())
                    .getConditionAndOutcomesBySource()
                    .forEach((source, outcomes) -> print("condition " + source + " " + outcomes.isFullMatch()));
            for (String name : context.getBeanDefinitionNames()) {
                print("bean " + name + " " + describe(context.getBeanFactory().getSingleton(name)));
            }
            Supplier<?> prices = context.getBean("prices", Supplier.class);
            CacheManager caches = context.getBean(CacheManager.class);
            Object first = prices.get();
            // Spring Data Redis 4 writes in the background, so a call that follows at once can still miss.
            Wait.until("the price is cached", () -> caches.getCache("prices").get(SimpleKey.EMPTY) != null);
            print(caches.getClass().getSimpleName() + " gives " + first + " and " + prices.get());
        }
    }

    private static String describe(Object bean) {
        if (bean == null) {
            return "not made yet";
        }
        return AopUtils.getTargetClass(bean).getName().replaceAll("\\$(\\$|Proxy).*|proxy\\d+", "")
                + (AopUtils.isJdkDynamicProxy(bean) ? " behind its interfaces" : "")
                + (AopUtils.isCglibProxy(bean) ? " behind a subclass" : "");
    }

    private static void print(String fact) {
        System.out.println(FACT + fact);
    }
}
