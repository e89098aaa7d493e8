package dev.ratelimit.internal.backend;

import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.layers.GuardedStore;
import dev.ratelimit.internal.store.layers.SharedBuckets;
import dev.ratelimit.internal.store.layers.StoreState;
import dev.ratelimit.internal.store.memory.MemoryStore;
import dev.ratelimit.internal.support.FleetSize;
import dev.ratelimit.internal.support.Threads;
import java.math.BigDecimal;
import java.time.Clock;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A backend, with the layers that it needs in front of its buckets.
 *
 * @param buckets what the engine sees: the local store alone, or the layers in front of the shared one
 * @param shared null for {@code memory}
 */
public record Stores(
        Backend backend,
        Backend.Services services,
        Clock clock,
        Buckets buckets,
        MemoryStore local,
        @Nullable GuardedStore shared)
        implements AutoCloseable {

    /** Starts connecting, in the background. Without a {@code fallbackShare}, each instance gets an equal one. */
    public static Stores on(
            Backend backend,
            Duration timeout,
            long maxBuckets,
            Optional<BigDecimal> fallbackShare,
            FleetSize fleetSize) {
        if (backend.buckets() instanceof MemoryStore memory) {
            return new Stores(backend, Backend.Services.NONE, memory.clock(), memory, memory, null);
        }
        MemoryStore local = new MemoryStore(maxBuckets, Clock.systemUTC());
        GuardedStore guarded =
                new GuardedStore(backend.buckets(), backend.description(), timeout, local::forgetOwnCounts);
        Backend.Services services = backend.start().apply(() -> !guarded.state().isOpen());
        SharedBuckets layers = new SharedBuckets(
                guarded,
                local,
                () -> fallbackShare.orElse(fleetSize.share()),
                maxBuckets,
                services.notices(),
                System::nanoTime,
                Threads::after,
                () -> fleetSize.isKnown() ? fleetSize.lastSeen() : 0);
        return new Stores(backend, services, Clock.systemUTC(), layers, local, guarded);
    }

    public StoreState state() {
        return shared == null ? StoreState.UP : shared.state();
    }

    public boolean isReachable() {
        return !state().isOpen();
    }

    /** Has the circuit breaker look at the backend. */
    public void suspect() {
        if (shared != null) {
            shared.suspect();
        }
    }

    @Override
    public void close() {
        buckets.close();
        services.stop().run();
    }
}
