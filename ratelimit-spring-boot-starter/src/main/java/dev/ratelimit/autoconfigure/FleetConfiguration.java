package dev.ratelimit.autoconfigure;

import dev.ratelimit.internal.actuate.StoreStatus;
import dev.ratelimit.internal.backend.Stores;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.engine.Observer;
import dev.ratelimit.internal.fleet.Applications;
import dev.ratelimit.internal.fleet.Fleet;
import dev.ratelimit.internal.fleet.Headcount;
import dev.ratelimit.internal.fleet.Member;
import dev.ratelimit.internal.fleet.Recorder;
import dev.ratelimit.internal.fleet.Reporter;
import dev.ratelimit.internal.fleet.Self;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.live.Switches;
import dev.ratelimit.internal.store.guard.GuardedStore;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.util.ClassUtils;

/** Recording decisions, reporting them to the other instances, and reading theirs. */
@Configuration(proxyBeanMethods = false)
class FleetConfiguration {

    @Bean
    Headcount ratelimitHeadcount() {
        return new Headcount();
    }

    @Bean
    Fleet ratelimitFleet(
            Settings settings,
            Stores stores,
            LivePolicy policy,
            StoreStatus store,
            Headcount headcount,
            ApplicationContext context) {
        Self self = new Self(policy::configured);
        String application = settings.store().unnamed()
                ? mainClass(context).map(Applications::identify).orElse("")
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
                    application);
        };
        Recorder recorder = new Recorder(self.id(), stores.clock());
        Reporter reporter = stores.backend()
                .fleet()
                .filter(any -> settings.fleet().enabled())
                .map(shared -> new Reporter(
                        self.id(),
                        status,
                        recorder,
                        shared,
                        stores::isReachable,
                        stores.backend().notices(),
                        headcount,
                        System::nanoTime))
                .orElse(null);
        return new Fleet(self.id(), status, recorder, reporter, stores.clock());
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
}
