package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.fleet.Counts;
import dev.ratelimit.internal.fleet.Fleet;
import dev.ratelimit.internal.fleet.Member;
import dev.ratelimit.internal.fleet.Offender;
import dev.ratelimit.internal.fleet.Refusal;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The fleet as an operator reads it. Where it is turned off, replies say so and leave its fields out. */
final class FleetViews {

    private static final int MOST_REFUSED_SHOWN = 50;
    private static final int MOST_LABELS = 2000;

    private final Fleet fleet;
    private final boolean enabled;

    /** Whom the fleet's fields in a reply cover. */
    record Coverage(
            String state,
            @Nullable String problem,
            @Nullable String lostAt) implements View {
        static final Coverage OFF = new Coverage("off", null, null);
    }

    record Overview(
            Coverage coverage,
            @Nullable List<InstanceView> instances,
            @Nullable Traffic traffic,
            @Nullable Map<String, Counts.Sum> byRule) {

        static final Overview NONE = new Overview(Coverage.OFF, null, null, null);

        Counts.@Nullable Sum countsOf(String rule) {
            return byRule == null ? null : byRule.getOrDefault(rule, Counts.Sum.NONE);
        }
    }

    /** Has no rule for an operator's ban or the block list, which refuse before any rule does. */
    record Refused(
            String client,
            String handle,
            long refusals,
            boolean shadow,
            @Nullable String rule) implements View {

        static Refused of(Map.Entry<Offender, Long> row) {
            Offender offender = row.getKey();
            return new Refused(
                    offender.label(),
                    offender.key().handle(),
                    row.getValue(),
                    offender.shadow(),
                    orNull(offender.ruleName()));
        }
    }

    record Rows<T>(Coverage coverage, @Nullable List<T> rows) {}

    record InstanceView(
            String id,
            boolean self,
            String release,
            String storeState,
            boolean degraded,
            @Nullable String mode,
            @Nullable Double scale,
            String fingerprint,
            boolean otherRules,
            String lastSeen,
            boolean silent,
            @Nullable String overload)
            implements View {}

    record Traffic(String start, long stepSeconds, List<Long> allowed, List<Long> refused, List<Long> wouldRefuse)
            implements View {}

    record Named(String client, String handle) implements View {}

    FleetViews(Fleet fleet, boolean enabled) {
        this.enabled = enabled;
        this.fleet = fleet;
    }

    Overview overview() {
        if (!enabled) {
            return Overview.NONE;
        }
        Fleet.Answer<Fleet.Overview> answer = fleet.overview();
        Counts counts = answer.value().counts();
        Traffic traffic = new Traffic(
                time(counts.startMillis()),
                Counts.STEP.toSeconds(),
                counts.steps().stream().map(Counts.Sum::allowed).toList(),
                counts.steps().stream().map(Counts.Sum::refused).toList(),
                counts.steps().stream().map(Counts.Sum::wouldRefuse).toList());
        return new Overview(coverage(answer), instances(answer.value().members()), traffic, counts.byRule());
    }

    /** This instance's, under the rules that still exist, or under the only one that is given. */
    List<Refused> mostRefusedHere(RuleSet rules, @Nullable Rule only) {
        return fleet.mostRefusedHere()
                .filter(row ->
                        isUnder(only != null ? only : rules.rule(row.getKey().ruleName()), row.getKey()))
                .limit(MOST_REFUSED_SHOWN)
                .map(Refused::of)
                .toList();
    }

    /** Leaves out what a deleted rule refused, once another has its name. */
    Rows<Refused> mostRefused(RuleSet rules, @Nullable Rule only) {
        if (!enabled) {
            return new Rows<>(Coverage.OFF, null);
        }
        Fleet.Answer<List<Map.Entry<Offender, Long>>> answer = fleet.mostRefused(
                MOST_REFUSED_SHOWN, only == null ? "" : only.spec().recordedAs());
        List<Refused> rows = answer.value().stream()
                .filter(row -> {
                    Rule rule = rules.rule(row.getKey().ruleName());
                    return rule == null || isUnder(rule, row.getKey());
                })
                .map(Refused::of)
                .toList();
        return new Rows<>(coverage(answer), rows);
    }

    private static boolean isUnder(@Nullable Rule rule, Offender offender) {
        return offender.rule().equals(rule == null ? "" : rule.spec().recordedAs());
    }

    Rows<Refusal> refusals(Digest client) {
        if (!enabled) {
            return new Rows<>(Coverage.OFF, null);
        }
        Fleet.Answer<List<Refusal>> answer = fleet.refusals(client);
        return new Rows<>(coverage(answer), answer.value());
    }

    /** The keys that any instance may have listed. The store is asked only if this instance's do not suffice. */
    Stream<Named> listed() {
        Stream<Map.Entry<Offender, Long>> shared = Stream.of(fleet)
                .filter(any -> enabled)
                .flatMap(all -> all.mostRefused(MOST_LABELS, "").value().stream());
        return Stream.concat(fleet.mostRefusedHere(), shared)
                .map(row -> new Named(row.getKey().label(), row.getKey().key().handle()));
    }

    private Coverage coverage(Fleet.Answer<?> answer) {
        String alone = answer.problem() == null ? "alone" : "cut-off";
        return new Coverage(
                answer.shared() ? "shared" : alone,
                answer.problem(),
                fleet.lostAt().map(Instant::toString).orElse(null));
    }

    private static List<InstanceView> instances(List<Member> members) {
        // A tie is settled by the fingerprint itself, so that every instance gives the same answer.
        String usual = members.stream()
                .filter(member -> !member.isSilent())
                .collect(Collectors.groupingBy(member -> member.status().fingerprint(), Collectors.counting()))
                .entrySet()
                .stream()
                .max(Map.Entry.<String, Long>comparingByValue().thenComparing(Map.Entry::getKey))
                .orElseThrow()
                .getKey();
        return members.stream()
                .sorted(Comparator.comparing(Member::id))
                .map(member -> view(member, member.equals(members.get(0)), usual))
                .toList();
    }

    private static InstanceView view(Member member, boolean self, String usualFingerprint) {
        Member.Status status = member.status();
        return new InstanceView(
                member.id(),
                self,
                status.release(),
                status.storeState(),
                status.degraded() || member.isSilent(),
                orNull(status.mode()),
                status.scale().isEmpty() ? null : Double.valueOf(status.scale()),
                status.fingerprint(),
                !status.fingerprint().equals(usualFingerprint),
                time(member.lastSeenMillis()),
                member.isSilent(),
                member.isSilent() ? null : orNull(status.overload()));
    }

    static String time(long millis) {
        return Instant.ofEpochMilli(millis).toString();
    }

    static @Nullable String orNull(String text) {
        return text.isEmpty() ? null : text;
    }
}
