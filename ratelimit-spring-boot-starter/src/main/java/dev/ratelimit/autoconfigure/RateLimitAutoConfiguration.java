package dev.ratelimit.autoconfigure;

import dev.ratelimit.DecisionListener;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.internal.aspect.Declarations;
import dev.ratelimit.internal.aspect.MethodLimiter;
import dev.ratelimit.internal.backend.Stores;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.caller.Customers;
import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.config.ConfiguredRules;
import dev.ratelimit.internal.config.RuleCheck;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.config.StoreSettings;
import dev.ratelimit.internal.controller.CarriedRequest;
import dev.ratelimit.internal.engine.CurrentRequest;
import dev.ratelimit.internal.engine.DefaultRateLimiter;
import dev.ratelimit.internal.engine.Engine;
import dev.ratelimit.internal.engine.Observer;
import dev.ratelimit.internal.engine.Pauses;
import dev.ratelimit.internal.engine.WaitingRoom;
import dev.ratelimit.internal.http.Stack;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.observe.DecisionCounters;
import dev.ratelimit.internal.observe.Listeners;
import dev.ratelimit.internal.reactor.DefaultReactiveRateLimiter;
import dev.ratelimit.internal.security.SecurityIdentity;
import dev.ratelimit.internal.support.FleetSize;
import dev.ratelimit.internal.support.Threads;
import dev.ratelimit.internal.support.Waiter;
import dev.ratelimit.internal.usage.Usages;
import dev.ratelimit.reactive.ReactiveRateLimiter;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.springframework.beans.factory.BeanCreationNotAllowedException;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.ImportSelector;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotationMetadata;
import org.springframework.util.ClassUtils;
import org.springframework.util.function.SingletonSupplier;

/** Sets up rate limiting. A test slice opts in with {@code @AutoConfigureRateLimit}. */
@AutoConfiguration
@Import(RateLimitAutoConfiguration.Parts.class)
public final class RateLimitAutoConfiguration {

    private static final String SECURITY = "org.springframework.security.core.context.SecurityContextHolder";

    private static final int SHADOW_THREADS = 4;
    private static final int MOST_SHADOW_CHECKS = 10_000;

    RateLimitAutoConfiguration() {}

    @Bean
    Settings ratelimitSettings(Environment environment) {
        return Settings.read(environment);
    }

    @Bean
    Stores ratelimitStores(Settings settings, FleetSize fleetSize, ApplicationContext context) {
        StoreSettings store = settings.store();
        return Stores.on(
                Backends.choose(settings, context),
                store.timeout(),
                store.maxBuckets(),
                settings.fleet().fallbackShare(),
                fleetSize);
    }

    @Bean
    ConfiguredRules ratelimitConfiguredRules(
            Settings settings,
            Declarations declarations,
            Stores stores,
            ObjectProvider<RuleCheck> checks,
            ListableBeanFactory beans) {
        List<Consumer<Rule>> all = new ArrayList<>(checks.stream().toList());
        all.add(stores.backend()::check);
        if (stores.shared() != null) {
            all.add(settings.fleet()::check);
        }
        declarations.scanAll(beans);
        return new ConfiguredRules(settings, declarations::specs, all);
    }

    @Bean
    Callers ratelimitCallers(Settings settings, Customers customers, ListableBeanFactory beans) {
        boolean resolver = Stack.has(Stack::clients, beans);
        return new Callers(settings.client().clients(!customers.equals(Customers.NONE), resolver), customers);
    }

    @Bean
    WaitingRoom ratelimitWaitingRoom(
            Settings settings, LivePolicy policy, ObjectProvider<WaitingRoom.ServerThreads> server) {
        return new WaitingRoom(
                settings.rules().maxWaiting(),
                () -> policy.get().rules().rulesThatWait(),
                server.getIfAvailable(() -> WaitingRoom.ServerThreads.NONE));
    }

    @Bean
    DecisionCounters ratelimitCounters() {
        return new DecisionCounters();
    }

    @Bean
    Listeners ratelimitListeners(ObjectProvider<DecisionListener> listeners) {
        // Looked up late, so that a listener may itself use the limiter.
        return new Listeners(
                SingletonSupplier.of(() -> listeners.orderedStream().toList()));
    }

    @Bean
    Engine ratelimitEngine(
            Settings settings, Stores stores, WaitingRoom room, Pauses pauses, List<Observer> observers) {
        Executor shadows = stores.shared() == null
                ? Runnable::run
                : Threads.bestEffort("shadow", SHADOW_THREADS, MOST_SHADOW_CHECKS);
        return new Engine(settings.enabled(), stores.buckets(), room, pauses, observers, shadows, stores.clock());
    }

    @Bean
    @ConditionalOnMissingBean
    RateLimiter ratelimitRateLimiter(Engine engine, ApplicationContext context) {
        return limiter(engine, context);
    }

    @Bean
    Identity ratelimitIdentity(ApplicationContext context) {
        return ClassUtils.isPresent(SECURITY, context.getClassLoader()) ? new SecurityIdentity(context) : Identity.NONE;
    }

    @Bean
    StartUp ratelimitStartUp(ApplicationContext context) {
        return new StartUp(context);
    }

    @Bean
    MethodLimiter ratelimitMethodLimiter(
            Engine engine,
            Callers callers,
            Identity identity,
            LivePolicy policy,
            ObjectProvider<CurrentRequest.Finder> requests) {
        return new MethodLimiter(
                engine, callers, identity, policy, CarriedRequest.or(requests.getIfAvailable(() -> () -> null)));
    }

    /** The beans take the engine as a parameter, so that whatever uses them is destroyed before the store is. */
    private static DefaultRateLimiter limiter(Engine engine, ApplicationContext context) {
        Supplier<CurrentRequest.Finder> finder = SingletonSupplier.of(() -> {
            try {
                return context.getBeanProvider(CurrentRequest.Finder.class).getIfAvailable(() -> () -> null);
            } catch (IllegalStateException | BeanCreationNotAllowedException closing) {
                // Shutting down refuses the calls that wait, and such a refusal may be the first to ask.
                return () -> null;
            }
        });
        return new DefaultRateLimiter(
                engine,
                context.getBean(Callers.class),
                context.getBean(Identity.class),
                context.getBean(LivePolicy.class),
                context.getBean(Usages.class)::of,
                () -> finder.get().find(),
                Waiter.BLOCKING);
    }

    /** Servlet applications call providers with a WebClient too. */
    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "reactor.core.publisher.Mono")
    static class WithReactor {

        @Bean
        @ConditionalOnMissingBean
        ReactiveRateLimiter ratelimitReactiveRateLimiter(Engine engine, Identity identity, ApplicationContext context) {
            return new DefaultReactiveRateLimiter(limiter(engine, context), identity);
        }
    }

    /** By name, so that each package keeps its configuration to itself. */
    static final class Parts implements ImportSelector {

        @Override
        public String[] selectImports(AnnotationMetadata importer) {
            return new String[] {
                LiveConfiguration.class.getName(),
                "dev.ratelimit.internal.controller.ControllerConfiguration",
                "dev.ratelimit.internal.aspect.AnnotationConfiguration",
                "dev.ratelimit.internal.http.HttpConfiguration",
                "dev.ratelimit.internal.servlet.ServletConfiguration",
                "dev.ratelimit.internal.webflux.WebFluxConfiguration",
                "dev.ratelimit.internal.gateway.GatewayConfiguration",
                "dev.ratelimit.internal.openapi.OpenApiConfiguration",
                FeatureConfiguration.class.getName(),
                "dev.ratelimit.internal.actuate.ActuatorConfiguration"
            };
        }
    }
}
