package dev.ratelimit.test;

import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.config.StoreSettings;
import dev.ratelimit.internal.engine.Engine;
import dev.ratelimit.internal.live.LiveEditor;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.context.ApplicationListener;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.test.context.ContextConfigurationAttributes;
import org.springframework.test.context.ContextCustomizer;
import org.springframework.test.context.ContextCustomizerFactory;
import org.springframework.test.context.MergedContextConfiguration;
import org.springframework.test.context.TestContextAnnotationUtils;
import org.springframework.test.context.event.BeforeTestMethodEvent;

/** Applies {@link AutoConfigureRateLimit}. Boot's {@code @PropertyMapping} is in different packages in 3.5 and 4. */
final class RateLimitContextCustomizerFactory implements ContextCustomizerFactory {

    @Override
    public @Nullable ContextCustomizer createContextCustomizer(
            Class<?> testClass, List<ContextConfigurationAttributes> attributes) {
        return TestContextAnnotationUtils.hasAnnotation(testClass, AutoConfigureRateLimit.class)
                ? new Customizer()
                : null;
    }

    /** A record, since tests share a context only if their customizers are equal. */
    private record Customizer() implements ContextCustomizer {

        @Override
        public void customizeContext(ConfigurableApplicationContext context, MergedContextConfiguration test) {
            Map<String, Object> inMemory = new HashMap<>(Map.of("ratelimit.store", "memory"));
            StoreSettings.CONNECTIONS.forEach(name -> inMemory.put(name, ""));
            // After the other customizers, so that these also win over a @DynamicPropertySource.
            context.addBeanFactoryPostProcessor(beans -> context.getEnvironment()
                    .getPropertySources()
                    .addFirst(new MapPropertySource("@AutoConfigureRateLimit", inMemory)));

            BeanDefinitionRegistry registry = (BeanDefinitionRegistry) context.getBeanFactory();
            registry.registerBeanDefinition("ratelimitTestTime", new RootBeanDefinition(TestTime.class));
            registry.registerBeanDefinition("ratelimitTestReset", new RootBeanDefinition(ResetBeforeEachTest.class));
            registry.registerBeanDefinition("ratelimitTester", new RootBeanDefinition(RateLimitTester.class));
        }
    }

    /** Spring shares a context between tests. This does without the {@code RateLimiter} bean, which a test may have mocked. */
    record ResetBeforeEachTest(TestTime time, LiveEditor editor, Engine engine, Callers callers)
            implements ApplicationListener<BeforeTestMethodEvent> {

        @Override
        public void onApplicationEvent(BeforeTestMethodEvent event) {
            time.startAgain();
            editor.forget();
            engine.resetAll();
            callers.forgetCustomers();
        }
    }
}
