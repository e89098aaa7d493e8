package dev.ratelimit.internal.backend;

import dev.ratelimit.internal.fleet.FleetStore;
import dev.ratelimit.internal.live.OverrideStore;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.pause.PauseStore;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.SharedAnswers;
import dev.ratelimit.internal.store.memory.MemoryStore;
import dev.ratelimit.internal.store.proxy.ProxyStore;
import dev.ratelimit.internal.support.Notices;
import java.time.Clock;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Where buckets are kept, and everything else that instances share. Making one must not connect or block: the
 * application has to start while its backend is down.
 *
 * @param name as {@code ratelimit.store} has it
 * @param description where it is. Safe to log
 * @param start begins the background work, once. It is given the circuit breaker's verdict, and leaves the backend
 *     alone while that is false
 */
public record Backend(String name, String description, Buckets buckets, Function<BooleanSupplier, Services> start) {

    /**
     * All but the buckets. An instance that is alone has no store for its pauses or its fleet.
     *
     * @param stop ends the background work and closes the connections, after the buckets have been closed
     */
    public record Services(
            OverrideStore liveEntries,
            Notices notices,
            @Nullable PauseStore pauses,
            @Nullable FleetStore fleet,
            SharedAnswers answers,
            Runnable stop) {

        static final Services NONE =
                new Services(OverrideStore.NONE, Notices.NONE, null, null, SharedAnswers.NONE, () -> {});

        private Services withoutAnswers() {
            return new Services(liveEntries, notices, pauses, fleet, SharedAnswers.NONE, stop);
        }
    }

    /** This instance's heap. It counts everything, shares nothing, and cannot fail. */
    public static Backend memory(long maxBuckets, Clock clock) {
        return new Backend(
                "memory", "this instance's memory", new MemoryStore(maxBuckets, clock), reachable -> Services.NONE);
    }

    /** Buckets in a Bucket4j proxy manager, which has no room for the live entries, notices, pauses and fleet. */
    public Backend withBucketsIn(ProxyStore proxies, String where) {
        return new Backend("proxy-manager", where, proxies, start.andThen(Services::withoutAnswers));
    }

    /** Throws {@link InvalidSettingException} for a rule that this backend cannot count. */
    public void check(Rule rule) {
        if (buckets instanceof ProxyStore) {
            ProxyStore.check(rule);
        }
    }
}
