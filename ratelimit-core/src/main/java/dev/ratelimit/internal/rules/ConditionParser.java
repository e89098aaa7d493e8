package dev.ratelimit.internal.rules;

import dev.ratelimit.internal.key.Networks;
import dev.ratelimit.internal.model.Condition;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.model.RuleSpec;
import dev.ratelimit.internal.model.RuleSpec.Field;
import dev.ratelimit.internal.model.Term;
import dev.ratelimit.internal.model.Term.Kind;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads a rule's {@code when} and {@code unless}. */
final class ConditionParser {

    private static final int MOST_TERMS = 100;
    private static final Pattern TERM = Pattern.compile("(\\w+)\\s*(?::\\s*([^=]*?)\\s*(?:=\\s*(.*))?)?");
    private static final Pattern NAME = Pattern.compile("[^\\s\"';*!<>|&`\\p{C}]+");
    private static final Pattern HEADER = Pattern.compile("[\\w.-]+");
    private static final Pattern HOST = Pattern.compile("(?:\\*\\.)?\\w[\\w.-]*");
    private static final Pattern VALUE = Pattern.compile("(?![=\"'])(?!.*\\s#)[^*\\p{C}]+\\*?|\\*");
    private static final String FORMS =
            "Use one of: anonymous, plan:NAME, authority:NAME, header:NAME, param:NAME, claim:NAME, host:NAME, ip:BLOCK, "
                    + "bean:NAME. Only a header, parameter or claim takes =VALUE. Commas go between terms, and unless says 'not'.";

    private ConditionParser() {}

    static Condition parse(RuleSpec spec, Map<String, Plan> plans) {
        Condition condition = new Condition(terms(spec, Field.WHEN, plans), terms(spec, Field.UNLESS, plans));
        for (Term term : condition.when()) {
            for (Term other : condition.when()) {
                if (hasOneValue(term, other) && !covers(term, other, plans) && !covers(other, term, plans)) {
                    throw spec.invalid(
                            Field.WHEN,
                            "Every term of 'when' must hold, and no request has both "
                                    + Setting.printable(term + " and " + other) + ". Write a rule for each.");
                }
            }
            if (condition.unless().stream().anyMatch(other -> covers(other, term, plans))) {
                throw spec.invalid(
                        Field.UNLESS,
                        "That rules out every request with " + Setting.printable(term.text())
                                + ", which 'when' asks for.");
            }
        }
        return condition.isNone() ? Condition.NONE : condition;
    }

    private static List<Term> terms(RuleSpec spec, Field field, Map<String, Plan> plans) {
        Setting setting = spec.fields().get(field);
        if (setting == null) {
            return List.of();
        } else if (setting.items().size() > MOST_TERMS) {
            throw setting.invalid("Use at most " + MOST_TERMS + " terms.");
        }
        // The application's resolvers are asked last, so only when nothing else has settled it.
        return setting.items().stream()
                .map(item -> term(item, setting, plans))
                .sorted(Comparator.comparing(term -> term.kind() == Kind.BEAN))
                .toList();
    }

    private static Term term(String item, Setting setting, Map<String, Plan> plans) {
        Matcher parts = TERM.matcher(item);
        Kind kind = Stream.of(Kind.values())
                .filter(each -> parts.matches() && each.name().equalsIgnoreCase(parts.group(1)))
                .findFirst()
                .orElseThrow(() -> setting.invalid(item, FORMS));
        String name = Objects.requireNonNullElse(parts.group(2), "");
        String value = parts.group(3);
        boolean takesValue = kind == Kind.HEADER || kind == Kind.PARAM || kind == Kind.CLAIM;
        if ((kind == Kind.ANONYMOUS ? parts.group(2) != null : name.isEmpty()) || (value != null && !takesValue)) {
            throw setting.invalid(item, FORMS);
        }
        String problem = switch (kind) {
            case ANONYMOUS -> null;
            case PLAN -> plans.containsKey(Names.id(name)) ? null : RuleSet.usePlans(plans);
            case IP ->
                Networks.Block.parse(name) != null ? null : "Give an address or a CIDR block, such as ip:10.0.0.0/8.";
            case HOST ->
                HOST.matcher(name).matches()
                        ? null
                        : "Give a host with no scheme or port, such as host:api.example.com or host:*.example.com.";
            case HEADER -> HEADER.matcher(name).matches() ? null : FORMS;
            case AUTHORITY, PARAM, CLAIM, BEAN -> NAME.matcher(name).matches() ? null : FORMS;
        };
        if (problem != null) {
            throw setting.invalid(item, problem);
        } else if (value != null && !VALUE.matcher(value).matches()) {
            throw setting.invalid(
                    item, "Write NAME=VALUE without quotes, or NAME alone for any value. A * can only end the value.");
        }
        return new Term(
                kind,
                kind == Kind.PLAN ? Names.id(name) : kind == Kind.HOST ? Term.host(name) : name,
                value,
                kind == Kind.IP ? new Networks(List.of(block(name))) : null,
                Names.of(kind) + (name.isEmpty() ? "" : ":" + name) + (value == null ? "" : "=" + value));
    }

    /** Whether both test one thing, of which a request has only one. */
    private static boolean hasOneValue(Term one, Term other) {
        return one.kind() == other.kind()
                && switch (one.kind()) {
                    case PLAN, HOST, IP -> true;
                    case HEADER, PARAM -> hasSameName(one, other);
                    default -> false;
                };
    }

    /** Whether the first holds wherever the second does. */
    private static boolean covers(Term wide, Term narrow, Map<String, Plan> plans) {
        return wide.text().equals(narrow.text())
                || (wide.kind() == narrow.kind()
                        && switch (wide.kind()) {
                            case PLAN -> wide.matches(Objects.requireNonNull(plans.get(narrow.name())));
                            case HOST -> wide.matches(narrow.name());
                            case IP ->
                                block(wide.name()).bits()
                                                <= block(narrow.name()).bits()
                                        && Objects.requireNonNull(wide.block())
                                                .contains(block(narrow.name()).address());
                            default ->
                                hasSameName(wide, narrow)
                                        && (wide.value() == null
                                                || (narrow.value() != null && wide.matches(narrow.value())));
                        });
    }

    private static boolean hasSameName(Term one, Term other) {
        return one.kind() == Kind.HEADER
                ? one.name().equalsIgnoreCase(other.name())
                : one.name().equals(other.name());
    }

    private static Networks.Block block(String text) {
        return Objects.requireNonNull(Networks.Block.parse(text));
    }
}
