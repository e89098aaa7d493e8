package dev.ratelimit.internal.live;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Policy.Mode;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Says in the log what live changes did, and what became of them. */
final class ChangeLog {

    private static final Logger LOG = LoggerFactory.getLogger(ChangeLog.class);
    // Past this many at once, assignments, bans and problems are counted instead of listed.
    private static final int MOST_LISTED = 25;

    private ChangeLog() {}

    static void edited(Edit edit, RuleSet configured) {
        Entry before = Entry.of(edit.field(), edit.before());
        Entry after = Entry.of(edit.field(), edit.after());
        LOG.info(
                "Live change to {}{} by {}: {} -> {}{}{}",
                Setting.printable(edit.field()),
                edit.forInstance() ? " on this instance" : "",
                edit.by(),
                show(before),
                show(after),
                edit.end().map(end -> " until " + end).orElse(""),
                hidden(after.exists() ? after : before, configured));
    }

    static void reset(Digest client, String rules, String principal) {
        LOG.info("Live reset of {} by {}, under {}", client.handle(), Setting.printable(principal), rules);
    }

    static void ended(List<Entry.Change> changes) {
        describe(changes, "").forEach(line -> LOG.info("A temporary change has ended for {}", line));
    }

    static void switched(Switches before, Switches now) {
        if (now.mode() != before.mode() && now.mode() != Mode.ENFORCE) {
            LOG.warn("Rate limits are not being enforced: the mode is {}.", Names.of(now.mode()));
        } else if (now.mode() != before.mode()) {
            LOG.info("Rate limits are being enforced again.");
        }
        if (now.scale().compareTo(before.scale()) != 0) {
            LOG.info("Rate limits are scaled by {}.", now.scale().toPlainString());
        }
    }

    /** What an instance finds at its first read. */
    static void started(List<Entry.Change> changes, Set<String> notApplied, RuleSet configured, Policy policy) {
        for (Entry.Change change : changes) {
            if (!change.after().kind().isPerClient()
                    && !notApplied.contains(change.after().field())) {
                LOG.info(
                        "Live override in force for {}: {}{}",
                        Setting.printable(change.after().field()),
                        show(change.after()),
                        hidden(change.after(), configured));
            }
        }
        if (changes.stream().anyMatch(change -> change.after().kind().isPerClient())) {
            LOG.info(
                    "Live plan assignments: {}. Live bans: {}.",
                    policy.assignments().size(),
                    policy.bans().size() + policy.networkBans().all().size());
        }
    }

    /** What a later read finds. Unless {@code edited}, the store has gone back to an older state or to none. */
    static void found(List<Entry.Change> changes, boolean edited, String store) {
        Map<Boolean, List<Entry.Change>> lost = changes.stream()
                .collect(Collectors.partitioningBy(
                        change -> !edited && change.before().exists()));
        List<String> losses = describe(lost.getOrDefault(true, List.of()), "");
        if (!losses.isEmpty()) {
            LOG.warn("{} has lost the live override of {}", store, String.join(" | ", losses));
        }
        describe(lost.getOrDefault(false, List.of()), " on another instance")
                .forEach(line -> LOG.info("Live change to {}", line));
    }

    static void notApplied(Map<String, String> problems) {
        problems.entrySet().stream()
                .limit(MOST_LISTED)
                .forEach(problem -> LOG.warn(
                        "The live override of {} is not applied. {}",
                        Setting.printable(problem.getKey()),
                        Setting.oneLine(problem.getValue())));
        if (problems.size() > MOST_LISTED) {
            LOG.warn("{} more are not applied. The ratelimit endpoint lists them.", problems.size() - MOST_LISTED);
        }
    }

    /** Rules and plans are always shown whole, so that lost ones can be typed in again. */
    private static List<String> describe(List<Entry.Change> changes, String where) {
        List<String> lines = new ArrayList<>();
        Map<Kind, Integer> counted = new EnumMap<>(Kind.class);
        for (Entry.Change change : changes) {
            if (change.after().kind().isPerClient() && changes.size() > MOST_LISTED) {
                counted.merge(change.after().kind(), 1, Integer::sum);
            } else {
                lines.add(Setting.printable(change.after().field()) + where + ": " + show(change.before()) + " -> "
                        + show(change.after()));
            }
        }
        counted.forEach((kind, count) -> lines.add(count + " " + Names.of(kind) + "s" + where));
        return lines;
    }

    /** The configured values that an entry stands in front of. */
    private static String hidden(Entry entry, RuleSet configured) {
        Map<String, String> values = new TreeMap<>();
        Plan plan = entry.kind() == Kind.PLAN ? configured.plan(Kind.id(entry.field())) : null;
        Rule rule = entry.kind() == Kind.RULE ? configured.rule(Kind.id(entry.field())) : null;
        if (plan != null) {
            values.put("limit", plan.limits().toString());
        } else if (rule != null) {
            values.putAll(rule.spec().settings());
            values.keySet().retainAll(entry.layers().settings().keySet());
        }
        return values.isEmpty() || !entry.exists() ? "" : " (configured: " + show(values) + ")";
    }

    /** Without the label, which shows part of a key. */
    private static String show(Entry entry) {
        if (!entry.exists()) {
            return "none";
        }
        boolean ban = (entry.kind() == Kind.BAN || entry.kind() == Kind.NETWORK_BAN) && !entry.isDamaged();
        return ban
                ? "{until=" + Instant.ofEpochMilli(entry.untilMillis()) + "}"
                : show(entry.layers().settings());
    }

    private static String show(Map<String, String> values) {
        return values.entrySet().stream()
                .map(pair -> Setting.oneLine(pair.getKey() + "=" + pair.getValue()))
                .collect(Collectors.joining("; ", "{", "}"));
    }
}
