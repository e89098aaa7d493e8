package dev.ratelimit.internal.aspect;

import static dev.ratelimit.internal.aspect.Contexts.passes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.mockito.Mockito.mock;

import dev.ratelimit.annotation.RateLimited;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.beans.factory.InitializingBean;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Lazy;
import org.springframework.context.annotation.Scope;
import org.springframework.context.annotation.ScopedProxyMode;
import org.springframework.core.PriorityOrdered;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;

/** Beans whose class is known only once they are made, and beans that are made before there are proxies. */
@ExtendWith(OutputCaptureExtension.class)
class LateBeansTest {

    private static final String NO_EFFECT = "@RateLimited has no effect";

    static class Job implements Runnable {
        @Override
        @RateLimited(limit = "2/h")
        public void run() {}
    }

    static class Broken implements Runnable {
        @Override
        @RateLimited(limit = "2/mnth")
        public void run() {}
    }

    static class Eager {
        @Bean
        Runnable job() {
            return new Job();
        }
    }

    static class Prototype {
        @Bean
        @Scope("prototype")
        Runnable job() {
            return new Job();
        }
    }

    static class Scoped {
        @Bean
        @Scope(value = "prototype", proxyMode = ScopedProxyMode.TARGET_CLASS)
        Job job() {
            return new Job();
        }
    }

    static class Lazily {
        @Bean
        @Lazy
        Runnable job() {
            return new Job();
        }

        @Bean
        @Lazy
        Runnable broken() {
            return new Broken();
        }
    }

    record Needy(Job job) implements BeanPostProcessor, PriorityOrdered {
        @Override
        public int getOrder() {
            return 0;
        }
    }

    static class Processor {
        @Bean
        static Needy processor(Job job) {
            return new Needy(job);
        }
    }

    static class FactoryProcessor {
        @Bean
        static BeanFactoryPostProcessor processor() {
            return beans -> beans.getBean(Job.class);
        }
    }

    static class OnlyCallbacks implements InitializingBean {
        @RateLimited
        public final void call() {}

        @Override
        public void afterPropertiesSet() {}
    }

    @EnableAsync
    static class Asynchronous {
        @Async
        @RateLimited
        public void call() {}
    }

    @Test
    void beanDeclaredAsAnInterfaceIsLimitedAndCanBeOverridden() {
        Contexts.with(Eager.class)
                .withPropertyValues("ratelimit.rules.job-run.limit=3/h")
                .run(context -> assertThat(passes(context.getBean("job", Runnable.class)))
                        .isEqualTo(3));
    }

    @Test
    void beanDeclaredAsAnInterfaceIsCheckedAtStartUp() {
        Contexts.with()
                .withBean(Runnable.class, Broken::new)
                .run(context -> assertThat(context).getFailure().hasMessageContaining("'2/mnth'"));
    }

    @Test
    void prototypesShareTheirBucket() {
        Contexts.with(Prototype.class)
                .run(context -> assertThat(passes(
                                () -> context.getBean("job", Runnable.class).run()))
                        .isEqualTo(2));
    }

    @Test
    void scopedProxyIsChargedOnceAndNotWarnedOf(CapturedOutput output) {
        Contexts.with(Scoped.class, Asynchronous.class)
                .run(context -> assertThat(passes(context.getBean("job", Runnable.class)))
                        .isEqualTo(2));

        assertThat(output.getAll()).doesNotContain(NO_EFFECT);
    }

    @Test
    void badLazyBeanIsRefusedEveryTimeAndSpoilsNoOther() {
        Contexts.with(Lazily.class).run(context -> {
            assertThatThrownBy(() -> context.getBean("broken")).hasMessageContaining("'2/mnth'");
            assertThatThrownBy(() -> context.getBean("broken")).hasMessageContaining("'2/mnth'");

            assertThat(passes(context.getBean("job", Runnable.class))).isEqualTo(2);
        });
    }

    @Test
    void readySingletonStopsStartUp() {
        Contexts.with()
                .withInitializer(context -> context.getBeanFactory().registerSingleton("ready", new Job()))
                .run(context -> assertThat(context)
                        .getFailure()
                        .hasMessageContainingAll(NO_EFFECT, "Job.run()] of bean 'ready'"));
    }

    @Test
    void mockOfAnAnnotatedBeanDoesNotStopStartUp() {
        Contexts.with()
                .withInitializer(context -> {
                    context.getBeanFactory().registerSingleton("api", mock(PlacementTest.Api.class));
                    context.getBeanFactory().registerSingleton("whole", mock(PlacementTest.WholeApi.class));
                    context.getBeanFactory().registerSingleton("job", mock(Job.class));
                })
                .withPropertyValues("ratelimit.rules.job-run.limit=3/h")
                .run(context -> assertThat(context).hasNotFailed());
    }

    @Test
    void beanMadeForABeanPostProcessorStopsStartUp() {
        Contexts.with(Processor.class)
                .withBean("early", Job.class)
                .run(context -> assertThat(context)
                        .getFailure()
                        .hasMessageContainingAll(NO_EFFECT, "Job.run()] of bean 'early'", "@Lazy"));
    }

    @Test
    void beanMadeByAFactoryPostProcessorStopsStartUp() {
        Contexts.with(FactoryProcessor.class)
                .withBean("early", Job.class)
                .run(context -> assertThat(context)
                        .getFailure()
                        .hasMessageContainingAll(NO_EFFECT, "Job.run()] of bean 'early'"));
    }

    @Test
    void finalMethodOfABeanThatIsSubclassedAfterAllStopsStartUp() {
        Contexts.with(OnlyCallbacks.class)
                .withPropertyValues("spring.aop.proxy-target-class=false")
                .run(context -> assertThat(context)
                        .getFailure()
                        .hasMessageContainingAll(NO_EFFECT, "cannot intercept a final method"));
    }
}
