package dev.ratelimit.internal.live;

import dev.ratelimit.internal.key.BlockMap;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Networks;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.text.Setting;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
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

    /** The entry is not damaged, though the one that it replaces may be. */
    void apply(Change change) {
        String id = Kind.id(change.field());
        if (change.kind() == Kind.NETWORK_BAN) {
            Optional.ofNullable(Networks.Block.parse(id))
                    .ifPresent(block -> networkBans.set(
                            block, change.after() instanceof Entry.NetworkBan ban ? ban.untilMillis() : null));
            return;
        }
        Digest client = Digest.ofHandle(id);
        if (client == null) {
            return;
        }
        if (change.kind() == Kind.BAN) {
            ban(client, change.field(), change.after() instanceof Entry.ClientBan entry ? entry.ban() : null);
        } else {
            assign(client, change.after() instanceof Entry.ClientPlan entry ? entry.assignment() : null);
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
    List<String> endedBans(long nowMillis, int most) {
        List<String> fields = new ArrayList<>();
        for (BanEnd end : banEnds) {
            if (end.millis() > nowMillis || fields.size() == most) {
                break;
            }
            fields.add(end.field());
        }
        return fields;
    }

    /** The plans that clients are assigned to and that these rules lack. */
    List<String> missingPlans(RuleSet rules) {
        return assignmentsByPlan.keySet().stream()
                .filter(plan -> rules.plan(plan) == null)
                .toList();
    }

    /** The fields of the assignments to a plan. */
    Stream<String> assignedTo(String plan) {
        return assignmentsByPlan.getOrDefault(plan, Map.of()).keySet().stream()
                .map(client -> Kind.ASSIGNMENT.field(client.handle()));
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
