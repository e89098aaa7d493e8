package dev.ratelimit.internal.http;

import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.model.Policy.Mode;
import dev.ratelimit.internal.observe.Listeners;
import dev.ratelimit.internal.overload.Monitor;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.binder.MeterBinder;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationListener;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.event.ContextClosedEvent;

/** Overload protection, but for its filters. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnWebApplication
@Conditional(Triage.Enabled.class)
final class OverloadConfiguration {

    @Bean(initMethod = "start")
    Monitor ratelimitOverload(Settings settings, LivePolicy policy) {
        return new Monitor(
                System::nanoTime,
                () -> settings.overload().shadow() || policy.get().mode() != Mode.ENFORCE);
    }

    @Bean
    Triage ratelimitTriage(Settings settings, Monitor monitor, Requests requests, Listeners listeners) {
        return new Triage(settings.overload(), monitor.overload(), requests, listeners::tell);
    }

    /** A server that is stopping complains of any task that it is given. */
    @Bean
    ApplicationListener<ContextClosedEvent> ratelimitOverloadEnd(Monitor monitor, ApplicationContext context) {
        return closed -> {
            if (closed.getApplicationContext().equals(context)) {
                monitor.overload().watch(null, Integer.MAX_VALUE);
            }
        };
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(MeterBinder.class)
    static class Meters {

        @Bean
        MeterBinder ratelimitOverloadMeters(Monitor monitor) {
            return registry -> {
                monitor.count((group, shadow) -> Counter.builder("ratelimit.overload.shed")
                        .description("Requests for which this instance had no room")
                        .tags("group", group, "shadow", shadow.toString())
                        .register(registry)
                        .increment());
                Gauge.builder("ratelimit.overload.shedding", monitor, it -> it.isShedding() ? 1 : 0)
                        .description("1 from the first shed request until there has been none for five seconds")
                        .register(registry);
                Gauge.builder("ratelimit.overload.limit", monitor, Monitor::limit)
                        .description("How many requests the overloaded routes may have in flight, or 0 for no limit")
                        .register(registry);
                Gauge.builder("ratelimit.overload.waiting", monitor, Monitor::waiting)
                        .description("Requests that are waiting for room")
                        .register(registry);
            };
        }
    }
}
