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
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The fleet as an operator reads it. Where it is turned off, replies say so and leave its fields out. */
record FleetViews(Fleet fleet, boolean enabled) {

    private static final int MOST_REFUSED_SHOWN = 50;
    private static final int MOST_LABELS = 2000;

    /** What the fleet said, which is null where it is turned off, and whom that covers. */
    record Found<T>(View coverage, @Nullable T value) {

        <R> @Nullable R map(Function<T, R> view) {
            return value == null ? null : view.apply(value);
        }
    }

    Found<Fleet.Overview> overview() {
        return ask(fleet::overview);
    }

    Found<List<Refusal>> refusals(Digest client) {
        return ask(() -> fleet.refusals(client));
    }

    /** The most refused keys here and everywhere, under every rule or under the only one that is given. */
    View mostRefused(RuleSet rules, @Nullable Rule only) {
        Found<List<Map.Entry<Offender, Long>>> all = ask(() -> fleet.mostRefused(MOST_REFUSED_SHOWN, recordedAs(only)));
        Predicate<Offender> here = it -> it.rule().equals(recordedAs(only != null ? only : rules.rule(it.ruleName())));
        // What a deleted rule refused stays until another has its name.
        Predicate<Offender> everywhere =
                it -> rules.rule(it.ruleName()) == null || it.rule().equals(recordedAs(rules.rule(it.ruleName())));
        return View.of("mostRefused", refused(fleet.mostRefusedHere(), here))
                .with("fleet", all.coverage)
                .with("fleetMostRefused", all.map(rows -> refused(rows.stream(), everywhere)));
    }

    /**
     * The keys that any instance may have listed, with their labels. The store is asked only if this instance's do not
     * suffice.
     */
    Stream<Map.Entry<Digest, String>> listed() {
        Stream<Map.Entry<Offender, Long>> shared = Stream.of(fleet)
                .filter(any -> enabled)
                .flatMap(all -> all.mostRefused(MOST_LABELS, "").value().stream());
        return Stream.concat(fleet.mostRefusedHere(), shared)
                .map(row -> Map.entry(row.getKey().key(), row.getKey().label()));
    }

    static View traffic(Fleet.Overview overview) {
        List<Counts.Sum> steps = overview.counts().steps();
        return View.of("start", Api.time(overview.counts().startMillis()))
                .with("stepSeconds", Counts.STEP.toSeconds())
                .with("allowed", steps.stream().map(Counts.Sum::allowed).toList())
                .with("refused", steps.stream().map(Counts.Sum::refused).toList())
                .with("wouldRefuse", steps.stream().map(Counts.Sum::wouldRefuse).toList());
    }

    static List<View> instances(Fleet.Overview overview) {
        List<Member> members = overview.members();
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
                .map(member -> instance(member, member.equals(members.get(0)), usual))
                .toList();
    }

    private static View instance(Member member, boolean self, String usualFingerprint) {
        Member.Status status = member.status();
        return View.of("id", member.id())
                .with("self", self)
                .with("release", status.release())
                .with("storeState", status.storeState())
                .with("degraded", status.degraded() || member.isSilent())
                .withUnlessEmpty("mode", status.mode())
                .with("scale", status.scale().isEmpty() ? null : Double.valueOf(status.scale()))
                .with("fingerprint", status.fingerprint())
                .with("otherRules", !status.fingerprint().equals(usualFingerprint))
                .with("lastSeen", Api.time(member.lastSeenMillis()))
                .with("silent", member.isSilent())
                .withUnlessEmpty("overload", member.isSilent() ? "" : status.overload());
    }

    /** A row has no rule for an operator's ban or the block list, which refuse before any rule does. */
    private static List<View> refused(Stream<Map.Entry<Offender, Long>> rows, Predicate<Offender> shown) {
        return rows.filter(row -> shown.test(row.getKey()))
                .limit(MOST_REFUSED_SHOWN)
                .map(row -> View.ofKey(row.getKey().key(), row.getKey().label())
                        .with("refusals", row.getValue())
                        .with("shadow", row.getKey().shadow())
                        .withUnlessEmpty("rule", row.getKey().ruleName()))
                .toList();
    }

    private static String recordedAs(@Nullable Rule rule) {
        return rule == null ? "" : rule.spec().recordedAs();
    }

    private <T> Found<T> ask(Supplier<Fleet.Answer<T>> question) {
        if (!enabled) {
            return new Found<>(View.of("state", "off"), null);
        }
        Fleet.Answer<T> answer = question.get();
        View coverage = View.of("state", answer.shared() ? "shared" : answer.problem() == null ? "alone" : "cut-off")
                .with("problem", answer.problem())
                .with("lostAt", fleet.lostAt().map(Instant::toString).orElse(null));
        return new Found<>(coverage, answer.value());
    }
}
