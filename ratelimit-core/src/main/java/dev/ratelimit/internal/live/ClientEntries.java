package dev.ratelimit.internal.live;

import dev.ratelimit.internal.key.BlockMap;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Networks;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.text.Setting;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The assignments and bans in force, indexed so that changing one never looks at the others. One writer at a time. */
final class ClientEntries {

    private record BanEnd(long millis, String field) {}

    private final Map<Digest, Policy.Assignment> assignments = new ConcurrentHashMap<>();
    private final Map<Digest, Policy.Ban> bans = new ConcurrentHashMap<>();
    private final Map<Digest, Map<Digest, Policy.Ban>> foldedBans = new ConcurrentHashMap<>();
    private final BlockMap<Long> networkBans = new BlockMap<>();
    private final Map<String, Map<Digest, Policy.Assignment>> assignmentsByPlan = new HashMap<>();
    private final NavigableSet<BanEnd> banEnds =
            new TreeSet<>(Comparator.comparingLong(BanEnd::millis).thenComparing(BanEnd::field));

    /**
     * Passes over rules, plans and switches. The entry is not damaged, though the one that it replaces may be, and then
     * under any name.
     */
    void apply(Entry entry) {
        Networks.Block block = entry.kind() == Kind.NETWORK_BAN ? entry.block() : null;
        Digest client = entry.client();
        if (block != null) {
            networkBans.set(block, entry.exists() ? entry.untilMillis() : null);
        } else if (client != null && entry.kind() == Kind.BAN) {
            ban(client, entry.field(), entry.exists() ? entry.toBan() : null);
        } else if (client != null && entry.kind() == Kind.ASSIGNMENT) {
            assign(client, entry.exists() ? entry.toAssignment() : null);
        }
    }

    Policy policy(SwitchedRules rules) {
        return new Policy(
                rules.inForce(),
                rules.switches().mode(),
                rules.suspended(),
                assignments,
                bans,
                foldedBans,
                banEnds.isEmpty() ? 0 : banEnds.last().millis(),
                networkBans);
    }

    /** The fields of the bans that have ended, oldest first. */
    Stream<String> endedBans(long nowMillis) {
        return banEnds.stream().takeWhile(end -> end.millis() <= nowMillis).map(BanEnd::field);
    }

    /** The plans that clients are assigned to and that these rules lack. */
    List<String> missingPlans(RuleSet rules) {
        return assignmentsByPlan.keySet().stream()
                .filter(plan -> rules.plan(plan) == null)
                .toList();
    }

    /** The problem of each assignment to these missing plans, by field. */
    Map<String, String> problems(List<String> plans) {
        Map<String, String> problems = new HashMap<>();
        for (String plan : plans) {
            assignmentsByPlan
                    .getOrDefault(plan, Map.of())
                    .keySet()
                    .forEach(client -> problems.put(Kind.ASSIGNMENT.field(client.handle()), undefined(plan)));
        }
        return problems;
    }

    static String undefined(String plan) {
        return "A client is assigned to the plan '" + Setting.printable(plan) + "', which is not defined.";
    }

    private void assign(Digest client, Policy.@Nullable Assignment assignment) {
        Policy.Assignment old = assignment == null ? assignments.remove(client) : assignments.put(client, assignment);
        regroup(assignmentsByPlan, Policy.Assignment::plan, client, old, assignment);
    }

    private void ban(Digest client, String field, Policy.@Nullable Ban ban) {
        Policy.Ban old = ban == null ? bans.remove(client) : bans.put(client, ban);
        regroup(foldedBans, Policy.Ban::folded, client, old, ban);
        if (old != null) {
            banEnds.remove(new BanEnd(old.untilMillis(), field));
        }
        if (ban != null) {
            banEnds.add(new BanEnd(ban.untilMillis(), field));
        }
    }

    /** Adds before it removes, so that a request never finds a client missing whose entry was only replaced. */
    private static <G, V> void regroup(
            Map<G, Map<Digest, V>> groups,
            Function<V, @Nullable G> groupOf,
            Digest client,
            @Nullable V old,
            @Nullable V now) {
        G from = old == null ? null : groupOf.apply(old);
        G to = now == null ? null : groupOf.apply(now);
        if (now != null && to != null) {
            groups.computeIfAbsent(to, first -> new ConcurrentHashMap<>()).put(client, now);
        }
        if (from != null && !from.equals(to)) {
            groups.computeIfPresent(from, (same, group) -> {
                group.remove(client);
                return group.isEmpty() ? null : group;
            });
        }
    }
}
