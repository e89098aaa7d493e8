package dev.ratelimit.internal.rule;

import dev.ratelimit.internal.key.Digest;
import java.time.Clock;
import java.util.Map;

/**
 * Everything that can change while the application runs. A request reads one snapshot.
 *
 * @param assignments the plans that operators gave to callers
 * @param bans the bans that operators placed, ended ones possibly included
 */
public record Policy(RuleSet rules, Map<Digest, Assignment> assignments, Map<Digest, Ban> bans) {

    /** Its label is the masked key. */
    public record Assignment(String label, String plan) {}

    /** Its label is the masked key. */
    public record Ban(String label, long untilMillis) {}

    public static Policy of(RuleSet rules) {
        return new Policy(rules, Map.of(), Map.of());
    }

    /** How much longer an operator's ban on this key lasts; zero if there is none. */
    public long bannedMillis(Digest key, Clock clock) {
        Ban ban = bans.isEmpty() ? null : bans.get(key);
        return ban == null ? 0 : Math.max(0, ban.untilMillis() - clock.millis());
    }
}
