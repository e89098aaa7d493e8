package dev.ratelimit.internal.rules;

import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Field;
import dev.ratelimit.internal.model.OnStoreFailure;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.math.BigDecimal;
import java.util.Collection;
import org.jspecify.annotations.Nullable;

/** Which rules get a tolerance. The default passes over those that must be exact, and their own is refused. */
public final class Tolerance {

    private static final int MOST_PERCENT = 50;

    private Tolerance() {}

    public static BigDecimal parse(Setting setting) {
        return setting.text().equals("0") ? BigDecimal.ZERO : setting.percent(setting.text(), MOST_PERCENT);
    }

    static BigDecimal of(Rule rule, BigDecimal byDefault) {
        Setting own = rule.spec().get(Field.TOLERANCE).orElse(null);
        BigDecimal tolerance = own == null ? byDefault : parse(own);
        String obstacle = tolerance.signum() == 0 ? null : obstacle(rule);
        if (obstacle != null && own != null) {
            throw own.invalid("A rule with " + obstacle + " stays exact. Remove one of the two, or use 0%.");
        }
        return obstacle == null ? tolerance : BigDecimal.ZERO;
    }

    private static @Nullable String obstacle(Rule rule) {
        if (rule.count() != Rule.Count.ALL) {
            return "count: " + Names.of(rule.count());
        } else if (rule.banMillis() > 0) {
            return "a ban";
        } else if (rule.maxWaitMillis() > 0) {
            return "max-wait";
        } else if (rule.onStoreFailure() == OnStoreFailure.CLOSED) {
            return "on-store-failure: closed";
        }
        Collection<BucketSpec> buckets = rule.buckets();
        if (buckets.isEmpty()
                || buckets.stream().anyMatch(bucket -> bucket.algorithm().allowsTolerance())) {
            return null;
        }
        return buckets.stream().allMatch(BucketSpec::holdsPermits)
                ? "only concurrent limits"
                : Names.of(rule.algorithm());
    }
}
