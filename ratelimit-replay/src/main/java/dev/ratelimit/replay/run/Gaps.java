package dev.ratelimit.replay.run;

import dev.ratelimit.internal.caller.ClientOptions;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.Term;
import dev.ratelimit.replay.log.AccessLog;
import dev.ratelimit.replay.log.Part;
import dev.ratelimit.replay.log.Request;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;

/** Counts where the log did not show what the rules needed, and puts that into words. */
final class Gaps {

    private final Configuration configuration;
    private final AccessLog log;
    private final List<String> warnings = new ArrayList<>();
    private final List<String> notes = new ArrayList<>();
    private final Map<Kind, Long> counts = new EnumMap<>(Kind.class);
    private final Map<String, Map<KeyPart, Long>> missedKeys = new HashMap<>();
    private final Map<String, Long> missedPlans = new HashMap<>();
    private final Map<String, Long> missedAccounts = new HashMap<>();

    // Whether any line that a rule's path met had what the term is about.
    private final Map<String, Map<Term, Boolean>> shownTerms = new HashMap<>();

    enum Kind {
        UNTRUSTED_PROXY(
                "came with a forwarded address from a peer that is not in ratelimit.client.trusted-proxies. As in the application, the peer's address counted."),
        NO_FORWARDED(
                "came from a trusted proxy with no forwarded address, so the proxy's address counted. If it is logged, add --field forwarded=NAME, or give --format."),
        OUTSIDE("lay outside the application's context path, and met no rule."),
        PREFLIGHT("had the method OPTIONS and passed as CORS preflights, which are not counted."),
        NO_METHOD("had no method, so they met no rule that names one. If it is logged, add --field method=NAME."),
        NO_STATUS("had no status, and counted as successes. If it is logged, add --field status=NAME."),
        NO_DURATION(
                "had no duration and ended at once, so no concurrent limit could refuse others for them. If it is logged, add --field duration=NAME for seconds, or duration-ms=NAME."),
        DURATION(
                "had a duration. Their logged time counted as their start. If it is their end, as in NGINX's logs, add --logged-at-end."),
        REFUSED_ALREADY("had been answered with 429 already, so the log shows traffic that a limiter had shaped.");

        final String text;

        Kind(String text) {
            this.text = text;
        }
    }

    Gaps(Configuration configuration, AccessLog log) {
        this.log = log;
        this.configuration = configuration;
    }

    void count(Kind kind, boolean happened) {
        if (happened) {
            counts.merge(kind, 1L, Long::sum);
        }
    }

    void sawRequest(Request request, boolean metRule) {
        count(Kind.NO_METHOD, request.method().isEmpty());
        count(Kind.NO_STATUS, metRule && request.status() == 0);
        count(request.durationMillis() < 0 ? Kind.NO_DURATION : Kind.DURATION, metRule);
        count(Kind.REFUSED_ALREADY, request.status() == 429);
    }

    void missedKey(Rule rule, KeyPart part) {
        missedKeys.computeIfAbsent(rule.id(), id -> new LinkedHashMap<>()).merge(part, 1L, Long::sum);
    }

    void sawTerm(Rule rule, Term term, boolean shown) {
        shownTerms.computeIfAbsent(rule.id(), id -> new LinkedHashMap<>()).merge(term, shown, Boolean::logicalOr);
    }

    void missedAccount(Rule rule) {
        missedAccounts.merge(rule.id(), 1L, Long::sum);
    }

    void missedPlan(Rule rule) {
        missedPlans.merge(rule.id(), 1L, Long::sum);
    }

    /** Why the figures may be far off. */
    List<String> warnings() {
        return warnings;
    }

    List<String> notes() {
        return notes;
    }

    void describeLog() {
        long met = counts.getOrDefault(Kind.NO_DURATION, 0L) + counts.getOrDefault(Kind.DURATION, 0L);
        counts.forEach((kind, count) -> {
            boolean mostOfThem = switch (kind) {
                case UNTRUSTED_PROXY, NO_FORWARDED, OUTSIDE, NO_METHOD -> 2 * count > log.requests();
                case NO_STATUS, NO_DURATION -> 2 * count > met;
                case PREFLIGHT, DURATION, REFUSED_ALREADY -> false;
            };
            if (configuration.pathRules().stream().anyMatch(rule -> matters(kind, rule))) {
                (mostOfThem ? warnings : notes).add(requests(count) + " " + kind.text);
            }
        });
    }

    void describe(Rule rule, long matched) {
        String name = "Rule '" + rule.name() + "' ";
        if (matched == 0) {
            String methods = rule.route().methods().stream()
                    .sorted()
                    .map(method -> method + " ")
                    .collect(Collectors.joining());
            warnings.add(name + "met no request, so it is untried. It is for " + methods
                    + rule.route().paths().stream()
                            .map(configuration.basePath()::concat)
                            .collect(Collectors.joining(", "))
                    + (rule.condition().isNone() ? "." : ", under a condition."));
        }
        missedKeys
                .getOrDefault(rule.id(), Map.of())
                .forEach((part, missed) -> (missed == matched ? warnings : notes)
                        .add(name + "counts by " + part
                                + (missed == matched
                                        ? ", which is not in the log. All its requests were counted by address instead, so its figures may be far off. If it is logged, add --field "
                                                + Part.of(part).name() + "=NAME."
                                        : ". " + requests(missed) + " had none, and counted by address.")));
        shownTerms.getOrDefault(rule.id(), Map.of()).forEach((term, shown) -> {
            if (!shown) {
                warnings.add(name + untold(term));
            }
        });
        if (missedAccounts.containsKey(rule.id())) {
            notes.add(
                    name + "counts by account. " + requests(missedAccounts.getOrDefault(rule.id(), 0L))
                            + " named none, so each of their clients counted alone. If it is logged, add --field account=NAME.");
        }
        ClientOptions clients = configuration.clients();
        if (clients.planFrom() != null && missedPlans.containsKey(rule.id())) {
            notes.add(
                    name + "depends on the plan. " + requests(missedPlans.getOrDefault(rule.id(), 0L))
                            + " named none, so a default plan applied to all but listed members. If it is logged, add --field plan=NAME.");
        }
        if (rule.count() != Rule.Count.ALL) {
            notes.add(
                    name
                            + "went by the logged status: 400 and above are failures. A failed form login, which redirects, looks like a success.");
        }
    }

    private String untold(Term term) {
        Part part = switch (term.kind()) {
            case ANONYMOUS -> Part.of(configuration.clients().key());
            case PLAN -> configuration.plan();
            default -> Objects.requireNonNull(Part.of(term));
        };
        String assumed = switch (term.kind()) {
            case ANONYMOUS -> "Every caller counted as anonymous";
            case PLAN -> "All but listed members were taken to be on a default plan";
            default -> "It was taken never to hold";
        };
        // Without its value, which may be a secret.
        return "has the term " + term.text().replaceFirst("=.*", "=...") + ", which the log cannot tell: no line has "
                + part.name() + ". " + assumed + ", so the rule's figures may be far off. If it is logged, add --field "
                + part.name() + "=NAME.";
    }

    private boolean matters(Kind kind, Rule rule) {
        return switch (kind) {
            case NO_METHOD -> !rule.route().methods().isEmpty();
            case NO_STATUS -> rule.count() != Rule.Count.ALL;
            case NO_DURATION -> Application.holdsPermits(rule);
            case DURATION -> Application.holdsPermits(rule) && log.tookTimeForStart();
            default -> true;
        };
    }

    static String requests(long count) {
        return String.format(Locale.ROOT, "%,d of the requests", count);
    }
}
