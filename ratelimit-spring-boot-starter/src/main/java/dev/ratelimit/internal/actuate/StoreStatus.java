package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.live.LiveWatcher;
import dev.ratelimit.internal.live.Switches;
import dev.ratelimit.internal.model.Policy.Mode;
import dev.ratelimit.internal.store.layers.GuardedStore;
import dev.ratelimit.internal.store.layers.StoreState;
import dev.ratelimit.internal.subscription.LookupHealth;
import dev.ratelimit.internal.text.Names;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The store and the switches, as the endpoint, health and the meters describe them.
 *
 * @param enabled the setting {@code ratelimit.enabled}
 * @param shared null for {@code memory}
 */
public record StoreStatus(
        String type,
        boolean enabled,
        @Nullable GuardedStore shared,
        LiveWatcher watcher,
        LookupHealth lookups,
        LivePolicy policies) {

    /** As {@link #describe}, with the switches that are not in their normal position. */
    public Map<String, Object> health() {
        Map<String, Object> details = describe();
        Mode mode = policies.switches().mode();
        if (!isEnforcing()) {
            details.put("enforcing", false);
        }
        if (mode != Mode.ENFORCE) {
            details.put(Switches.MODE, Names.of(mode));
        }
        if (policies.switches().isScaled()) {
            details.put(Switches.SCALE, policies.switches().scale());
        }
        return details;
    }

    boolean isEnforcing() {
        return enabled && policies.switches().mode() == Mode.ENFORCE;
    }

    public Map<String, Object> describe() {
        StoreState state = shared == null ? StoreState.UP : shared.state();
        String overrides = watcher.problem();
        Map<String, Object> details = new LinkedHashMap<>();
        details.put("type", type);
        details.put("state", Names.of(state));
        String lookup = lookups.problem();
        details.put("degraded", state != StoreState.UP || overrides != null || lookup != null);
        if (shared != null && state != StoreState.UP) {
            details.put("problem", shared.problem());
        }
        if (overrides != null) {
            details.putIfAbsent("problem", overrides);
            details.put("overrides", overrides);
        }
        if (lookup != null) {
            details.putIfAbsent("problem", lookup);
            details.put("lookup", lookup);
        }
        return details;
    }
}
