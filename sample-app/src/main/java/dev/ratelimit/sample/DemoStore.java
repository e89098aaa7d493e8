package dev.ratelimit.sample;

import java.util.Map;
import java.util.stream.Stream;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.MapPropertySource;
import org.springframework.stereotype.Component;

/** Lets this demo start with no set-up, or on PostgreSQL with only its URL. An application that sells months should not: memory forgets them at each deploy. */
@Component
final class DemoStore implements BeanFactoryPostProcessor {

    @Override
    public void postProcessBeanFactory(ConfigurableListableBeanFactory beans) {
        ConfigurableEnvironment environment = beans.getBean(ConfigurableEnvironment.class);
        boolean redis = Stream.of(
                        "ratelimit.redis.url",
                        "spring.data.redis.url",
                        "spring.data.redis.host",
                        "spring.data.redis.port",
                        "spring.data.redis.cluster.nodes",
                        "spring.data.redis.sentinel.nodes")
                .anyMatch(name -> !environment.getProperty(name, "").isBlank());
        boolean postgres =
                !environment.getProperty("ratelimit.postgres.url", "").isBlank();
        if (postgres || !redis) {
            environment
                    .getPropertySources()
                    .addLast(
                            new MapPropertySource("demo", Map.of("ratelimit.store", postgres ? "postgres" : "memory")));
        }
    }
}
