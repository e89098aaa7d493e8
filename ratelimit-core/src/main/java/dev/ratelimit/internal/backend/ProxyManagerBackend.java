package dev.ratelimit.internal.backend;

import dev.ratelimit.internal.fleet.FleetStore;
import dev.ratelimit.internal.live.OverrideStore;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.pause.PauseStore;
import dev.ratelimit.internal.store.proxy.ProxyStore;
import dev.ratelimit.internal.support.Notices;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/**
 * Buckets in a Bucket4j proxy manager.
 *
 * @param rest holds the live entries, notices, pauses and fleet, for which a proxy manager has no room
 */
public record ProxyManagerBackend(ProxyStore buckets, String description, Backend rest) implements Backend {

    @Override
    public String name() {
        return "proxy-manager";
    }

    @Override
    public void check(Rule rule) {
        ProxyStore.check(rule);
    }

    @Override
    public void start(BooleanSupplier reachable) {
        rest.start(reachable);
    }

    @Override
    public OverrideStore liveEntries() {
        return rest.liveEntries();
    }

    @Override
    public Notices notices() {
        return rest.notices();
    }

    @Override
    public Optional<PauseStore> pauses() {
        return rest.pauses();
    }

    @Override
    public Optional<FleetStore> fleet() {
        return rest.fleet();
    }

    @Override
    public void close() {
        rest.close();
    }
}
