package dev.ratelimit.internal.model;

import dev.ratelimit.internal.key.Address;
import dev.ratelimit.internal.key.BlockMap;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Networks;
import java.time.Clock;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Everything that can change while the application runs. A request reads one snapshot of the rules. The maps are
 * concurrent and change in place, because copying thousands of clients would make every ban slow.
 *
 * @param mode unless it is to enforce, every one of the rules is a shadow rule
 * @param suspended the ids of the rules that only the mode keeps from being enforced
 * @param assignments the plans that operators gave to callers; a plan may be missing from these rules
 * @param bans the bans that operators placed, ended ones possibly included
 * @param foldedBans those of the bans that a {@code param:} key would meet under another digest, by that digest
 * @param networkBans when the ban of each block ends
 */
public record Policy(
        RuleSet rules,
        Mode mode,
        Set<String> suspended,
        Map<Digest, Assignment> assignments,
        Map<Digest, Ban> bans,
        Map<Digest, Map<Digest, Ban>> foldedBans,
        long lastBanEndsMillis,
        BlockMap<Long> networkBans) {

    /** Its label is the masked key. */
    public record Assignment(String label, String plan) {}

    /** Its label is the masked key. {@code folded} is the id in lower case, where that differs. */
    public record Ban(
            String label, long untilMillis, @Nullable Digest folded) {}

    public static Policy of(RuleSet rules) {
        return of(rules, Mode.ENFORCE);
    }

    public static Policy of(RuleSet rules, Mode mode) {
        return new Policy(rules, mode, Set.of(), Map.of(), Map.of(), Map.of(), 0, new BlockMap<>());
    }

    /** Whether an operator's ban on this rule's key holds. It does not under a rule that is a shadow by itself. */
    public boolean holdsBans(Rule rule) {
        return !rule.shadow() || suspended.contains(rule.id());
    }

    /** Of the banned blocks that hold this address, the one whose ban ends last, with that time. */
    public Optional<Map.Entry<Networks.Block, Long>> networkBan(Address address) {
        return networkBans.around(address).max(Map.Entry.comparingByValue());
    }

    /** False once the last ban has ended, so that a request need not find out who is calling. */
    public boolean hasBans(Clock clock) {
        return lastBanEndsMillis > 0 && clock.millis() < lastBanEndsMillis;
    }

    /** How much longer operators' bans last on this key, which may be a rule's, or around the address; zero if none does. */
    public long bannedMillis(Digest key, @Nullable Rule rule, @Nullable Address address, Clock clock) {
        Ban own = bans.get(key);
        long until = own == null ? 0 : own.untilMillis();
        if (address != null && !networkBans.isEmpty()) {
            until = Math.max(until, networkBan(address).map(Map.Entry::getValue).orElse(0L));
        }
        if (rule != null && rule.reads(KeyPart.Source.PARAM)) {
            for (Ban ban : foldedBans.getOrDefault(key, Map.of()).values()) {
                until = Math.max(until, ban.untilMillis());
            }
        }
        return Math.max(0, until - clock.millis());
    }

    /** What operators have told every rule to do. The block list and their own bans hold in every mode. */
    public enum Mode {
        ENFORCE,
        /** Count, and refuse nothing. */
        SHADOW,
        /** Touch no store. */
        OFF
    }
}
