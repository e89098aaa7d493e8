package dev.ratelimit.autoconfigure;

import dev.ratelimit.internal.actuate.StoreStatus;
import dev.ratelimit.internal.backend.Backend;
import dev.ratelimit.internal.backend.Stores;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.engine.Observer;
import dev.ratelimit.internal.fleet.Fleet;
import dev.ratelimit.internal.fleet.FleetStore;
import dev.ratelimit.internal.fleet.Member;
import dev.ratelimit.internal.fleet.Self;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.live.Switches;
import dev.ratelimit.internal.overload.Monitor;
import dev.ratelimit.internal.store.layers.GuardedStore;
import dev.ratelimit.internal.support.FleetSize;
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
        Backend backend = stores.backend();
        FleetStore shared = settings.fleet().enabled() ? backend.fleet().orElse(null) : null;
        return Fleet.of(self.id(), status, shared, stores::isReachable, backend.notices(), fleetSize, stores.clock());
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
