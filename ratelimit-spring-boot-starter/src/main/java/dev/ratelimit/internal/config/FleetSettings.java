package dev.ratelimit.internal.config;

import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Setting;
import java.math.BigDecimal;
import java.util.Optional;

/**
 * What an instance tells the others, and how it shares a limit with them while the store is away.
 *
 * @param fallbackShare empty for {@code auto}, which is one over the number of instances, or 1 while that is unknown
 */
public record FleetSettings(boolean enabled, Optional<BigDecimal> fallbackShare) {

    static FleetSettings read(PropertyTree properties) {
        boolean enabled = properties.get("fleet.enabled", "true").flag();
        Setting share = properties.get("fallback-share", "auto");
        boolean auto = share.text().equalsIgnoreCase("auto");
        return new FleetSettings(enabled, auto ? Optional.empty() : Optional.of(share.share()));
    }

    /** Refuses a rule that cannot be enforced on Redis without knowing the number of instances. */
    public void check(Rule rule) {
        if (!enabled && rule.tolerance().signum() > 0) {
            throw new InvalidSettingException(
                    "Rule '" + rule.name() + "' has a tolerance, which needs the number of instances.",
                    "Remove ratelimit.fleet.enabled=false, or the tolerance.");
        }
    }
}
