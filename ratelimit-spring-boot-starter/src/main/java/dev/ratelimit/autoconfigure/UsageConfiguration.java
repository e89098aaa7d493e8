package dev.ratelimit.autoconfigure;

import dev.ratelimit.internal.backend.Stores;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.http.Stack;
import dev.ratelimit.internal.http.usage.UsageAnswers;
import dev.ratelimit.internal.http.usage.UsagePath;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.route.Routes;
import dev.ratelimit.internal.servlet.LimitedRequests;
import dev.ratelimit.internal.support.ManualTime;
import dev.ratelimit.internal.support.Threads;
import dev.ratelimit.internal.text.Setting;
import dev.ratelimit.internal.usage.Thresholds;
import dev.ratelimit.internal.usage.Usages;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.http.ResponseEntity;
import org.springframework.util.ClassUtils;
import org.springframework.web.servlet.function.RequestPredicates;
import org.springframework.web.servlet.function.RouterFunction;
import org.springframework.web.servlet.function.RouterFunctions;
import org.springframework.web.servlet.function.ServerResponse;

/** What customers have used. */
@Configuration(proxyBeanMethods = false)
class UsageConfiguration {

    private static final String MVC = "org.springframework.web.servlet.DispatcherServlet";
    private static final int EVENT_THREADS = 4;
    private static final int MOST_WAITING_CHECKS = 10_000;

    @Bean
    Thresholds ratelimitThresholds(Stores stores, ApplicationEventPublisher events, Optional<ManualTime> time) {
        ManualTime manual = time.orElse(null);
        if (manual != null) {
            return new Thresholds(stores.buckets(), stores.clock(), Runnable::run, manual::after, events::publishEvent);
        }
        Executor timers = Threads.bestEffort("quota-timer", 1, Integer.MAX_VALUE);
        return new Thresholds(
                stores.buckets(),
                stores.clock(),
                Threads.boundedPool("quota", EVENT_THREADS, MOST_WAITING_CHECKS),
                millis -> CompletableFuture.delayedExecutor(millis, TimeUnit.MILLISECONDS, timers),
                events::publishEvent);
    }

    @Bean
    Usages ratelimitUsages(Settings settings, Stores stores, Callers callers, LivePolicy policy) {
        return new Usages(settings.enabled(), stores.buckets(), callers, policy, stores.clock());
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication
    static class OverHttp {

        @Bean
        Routes.Waiver ratelimitUsagePath(Settings settings, Stack stack, ApplicationContext context) {
            Setting path = settings.response().usagePath();
            if (path != null && stack.equals(Stack.SERVLET) && !ClassUtils.isPresent(MVC, context.getClassLoader())) {
                throw path.invalid(
                        "That needs Spring MVC. Remove it, and serve RateLimiter.usage from a resource of your own.");
            }
            return UsagePath.of(settings);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    @ConditionalOnClass(name = MVC)
    @ConditionalOnProperty("ratelimit.usage-path")
    static class InMvc {

        @Bean
        RouterFunction<ServerResponse> ratelimitUsageRoute(
                Settings settings, Usages usages, Stores stores, LimitedRequests requests) {
            Setting path = Objects.requireNonNull(settings.response().usagePath());
            UsageAnswers answers = new UsageAnswers(usages, stores.shared() != null);
            return RouterFunctions.route(
                    RequestPredicates.path(path.text())
                            .and(request -> UsagePath.reads(request.method().name())),
                    request -> {
                        ResponseEntity<byte[]> answer = answers.to(
                                Objects.requireNonNull(requests.find()).call());
                        return ServerResponse.status(answer.getStatusCode())
                                .headers(headers -> answer.getHeaders().forEach(headers::put))
                                .body(Objects.requireNonNull(answer.getBody()));
                    });
        }
    }
}
