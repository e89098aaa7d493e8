package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.engine.WaitingRoom;
import dev.ratelimit.internal.observe.DecisionCounters;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.layers.GuardedStore;
import dev.ratelimit.internal.store.layers.SharedBuckets;
import dev.ratelimit.internal.store.memory.MemoryStore;
import dev.ratelimit.internal.subscription.LookupHealth;
import dev.ratelimit.internal.text.Names;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;

/** Shows counts that are kept anyway as meters. Tags come from configuration, never from callers. */
record RateLimitMeters(
        DecisionCounters counters, MemoryStore local, WaitingRoom room, StoreStatus status, Buckets buckets)
        implements MeterBinder {

    @Override
    public void bindTo(MeterRegistry registry) {
        counters.watch((series, count) -> {
            Tags tags = Tags.of("rule", orNone(series.rule()))
                    .and("plan", orNone(series.plan()))
                    .and("outcome", Names.of(series.outcome()));
            FunctionCounter meter = FunctionCounter.builder("ratelimit.decisions", count, LongAdder::doubleValue)
                    .description("Results of rules")
                    .tags(tags)
                    .register(registry);
            return () -> registry.remove(meter);
        });
        FunctionCounter.builder("ratelimit.evictions", local, store -> (double) store.evictions())
                .description("Buckets dropped from this instance's memory before they were full again")
                .register(registry);
        Gauge.builder("ratelimit.waiting", room, WaitingRoom::waiting)
                .description("Calls that are waiting for their turn")
                .register(registry);
        Gauge.builder("ratelimit.enforcing", status, it -> it.isEnforcing() ? 1 : 0)
                .description("1 while this instance enforces its limits")
                .register(registry);
        Gauge.builder(
                        "ratelimit.scale",
                        status.policies(),
                        it -> it.switches().scale().doubleValue())
                .description("What every rate limit is multiplied by")
                .register(registry);
        for (LookupHealth.Result result : LookupHealth.Result.values()) {
            FunctionCounter.builder("ratelimit.lookups", status.lookups(), it -> (double) it.count(result))
                    .description("Calls of the SubscriptionLookup")
                    .tag("result", Names.of(result))
                    .register(registry);
        }
        FunctionCounter.builder("ratelimit.lookups.missed", status.lookups(), it -> (double) it.unknownPlans())
                .description("Calls that were decided without knowing the caller's plan")
                .register(registry);
        GuardedStore shared = status.shared();
        if (shared != null) {
            bindStore(shared, registry);
        }
    }

    private void bindStore(GuardedStore store, MeterRegistry registry) {
        Timer latency = Timer.builder("ratelimit.store.latency")
                .description("Time until the store answered a call")
                .register(registry);
        store.onLatency(nanos -> latency.record(nanos, TimeUnit.NANOSECONDS));
        for (StoreException.Kind kind : StoreException.Kind.values()) {
            FunctionCounter.builder("ratelimit.store.errors", store, it -> (double) it.errors(kind))
                    .description("Calls that the store did not answer")
                    .tag("kind", Names.of(kind))
                    .register(registry);
        }
        FunctionCounter.builder("ratelimit.fallbacks", counters, it -> (double) it.fallbacks())
                .description("Results that on-store-failure decided")
                .register(registry);
        if (buckets instanceof SharedBuckets layers) {
            FunctionCounter.builder("ratelimit.local.refusals", layers, it -> (double) it.repeatedRefusals())
                    .description("Refusals that did not need the store")
                    .register(registry);
            FunctionCounter.builder("ratelimit.local.admissions", layers, it -> (double) it.admittedLocally())
                    .description("Admissions that a tolerance let do without the store")
                    .register(registry);
        }
        Gauge.builder("ratelimit.breaker.open", store, it -> it.state().isOpen() ? 1 : 0)
                .description("1 while requests are decided without the store")
                .register(registry);
    }

    private static String orNone(String name) {
        return name.isEmpty() ? "none" : name;
    }
}
