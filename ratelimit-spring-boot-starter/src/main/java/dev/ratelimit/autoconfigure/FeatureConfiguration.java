package dev.ratelimit.autoconfigure;

import dev.ratelimit.SubscriptionLookup;
import dev.ratelimit.internal.actuate.StoreStatus;
import dev.ratelimit.internal.backend.Backend;
import dev.ratelimit.internal.backend.Stores;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.caller.Customers;
import dev.ratelimit.internal.config.ConfiguredRules;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.engine.Observer;
import dev.ratelimit.internal.fleet.Fleet;
import dev.ratelimit.internal.fleet.FleetStore;
import dev.ratelimit.internal.fleet.Member;
import dev.ratelimit.internal.fleet.Self;
import dev.ratelimit.internal.http.Stack;
import dev.ratelimit.internal.http.usage.UsageAnswers;
import dev.ratelimit.internal.http.usage.UsagePath;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.live.Switches;
import dev.ratelimit.internal.overload.Monitor;
import dev.ratelimit.internal.pause.FleetPauses;
import dev.ratelimit.internal.provider.ApacheRetries;
import dev.ratelimit.internal.route.Routes;
import dev.ratelimit.internal.servlet.LimitedRequests;
import dev.ratelimit.internal.store.layers.GuardedStore;
import dev.ratelimit.internal.subscription.CustomerLimits;
import dev.ratelimit.internal.subscription.LookupHealth;
import dev.ratelimit.internal.subscription.SubscriptionCache;
import dev.ratelimit.internal.support.FleetSize;
import dev.ratelimit.internal.support.ManualTime;
import dev.ratelimit.internal.support.Threads;
import dev.ratelimit.internal.text.Setting;
import dev.ratelimit.internal.usage.Thresholds;
import dev.ratelimit.internal.usage.Usages;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.http.ResponseEntity;
import org.springframework.util.ClassUtils;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.servlet.function.RequestPredicates;
import org.springframework.web.servlet.function.RouterFunction;
import org.springframework.web.servlet.function.RouterFunctions;
import org.springframework.web.servlet.function.ServerResponse;

/** What plugs into the pipeline: the subscription lookup, pauses, the fleet and usage. */
@Configuration(proxyBeanMethods = false)
class FeatureConfiguration {

    private static final String MVC = "org.springframework.web.servlet.DispatcherServlet";
    private static final int EVENT_THREADS = 4;
    private static final int MOST_WAITING_CHECKS = 10_000;

    @Bean
    LookupHealth ratelimitLookupHealth(Optional<ManualTime> manual) {
        return new LookupHealth(nanoTime(manual));
    }

    @Bean
    Customers ratelimitCustomers(
            LookupHealth health,
            Settings settings,
            ConfiguredRules rules,
            LivePolicy policy,
            Stores stores,
            Optional<ManualTime> manual,
            ListableBeanFactory beans) {
        if (!settings.enabled() || beans.getBeanNamesForType(SubscriptionLookup.class, true, false).length == 0) {
            return Customers.NONE;
        }
        // Looked up late: it may need JPA, which starts after the filters are made, or the limiter itself.
        Supplier<SubscriptionLookup> lookup = SingletonSupplier.of(() -> beans.getBean(SubscriptionLookup.class));
        CustomerLimits terms = new CustomerLimits(
                rules.compiler(),
                () -> policy.get().rules(),
                settings.client().clients().key());
        return new SubscriptionCache(
                id -> lookup.get().find(id),
                terms::customer,
                settings.client().lookupCache(),
                stores.services().notices(),
                stores.services().answers(),
                () -> policy.get().rules().monthsInFirstFormat(),
                health,
                nanoTime(manual),
                manual.isPresent());
    }

    private static LongSupplier nanoTime(Optional<ManualTime> manual) {
        return manual.isEmpty() ? System::nanoTime : manual.get()::nanoTime;
    }

    @Bean
    FleetPauses ratelimitPauses(Stores stores) {
        Backend.Services services = stores.services();
        return new FleetPauses(services.pauses(), services.notices(), stores::isReachable, stores.clock());
    }

    @Bean
    FleetSize ratelimitFleetSize() {
        return new FleetSize();
    }

    @Bean
    Fleet ratelimitFleet(
            Settings settings,
            Stores stores,
            LivePolicy policy,
            StoreStatus store,
            FleetSize fleetSize,
            Optional<Monitor> overload,
            ApplicationContext context) {
        Self self = new Self(policy::configured);
        String application = settings.store().unnamed()
                ? mainClass(context).map(Self::application).orElse("")
                : "";
        Supplier<Member.Status> status = () -> {
            Map<String, Object> health = store.describe();
            Map<String, String> own = policy.ownSwitches().values();
            return new Member.Status(
                    self.release(),
                    String.valueOf(health.get("state")),
                    Boolean.TRUE.equals(health.get("degraded")),
                    self.fingerprint(),
                    own.getOrDefault(Switches.MODE, ""),
                    own.getOrDefault(Switches.SCALE, ""),
                    application,
                    overload.map(Monitor::report).orElse(""));
        };
        Backend.Services services = stores.services();
        FleetStore shared = settings.fleet().enabled() ? services.fleet() : null;
        return Fleet.of(self.id(), status, shared, stores::isReachable, services.notices(), fleetSize, stores.clock());
    }

    @Bean
    SmartInitializingSingleton ratelimitJoinFleet(Settings settings, Stores stores, Fleet fleet) {
        return () -> {
            GuardedStore shared = stores.shared();
            if (shared != null && settings.store().unnamed()) {
                shared.awaitFirstContact(TimeUnit.SECONDS.toNanos(4));
            }
            fleet.join();
        };
    }

    @Bean
    Observer ratelimitFleetObserver(Settings settings, Fleet fleet) {
        return fleet.observer(settings.fleet().enabled());
    }

    private static Optional<Class<?>> mainClass(ApplicationContext context) {
        return Stream.of(context.getBeanDefinitionNames())
                .filter(name -> context.findAnnotationOnBean(name, EnableAutoConfiguration.class, false) != null)
                .findFirst()
                .map(name -> context.getType(name, false))
                .map(ClassUtils::getUserClass);
    }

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

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(
            name = {
                "org.apache.hc.client5.http.impl.classic.HttpClients",
                "org.springframework.boot.http.client.HttpComponentsClientHttpRequestFactoryBuilder"
            })
    static class Apache {

        @Bean
        static ApacheRetries ratelimitApacheRetries() {
            return new ApacheRetries();
        }
    }
}
