package dev.ratelimit.internal.openapi;

import dev.ratelimit.internal.aspect.Declarations;
import dev.ratelimit.internal.aspect.LimitedMethod;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Limits;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.model.Term;
import dev.ratelimit.internal.route.Patterns;
import dev.ratelimit.internal.route.Routes;
import dev.ratelimit.internal.text.Names;
import io.swagger.v3.oas.models.OpenAPI;
import io.swagger.v3.oas.models.Operation;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springdoc.core.customizers.GlobalOpenApiCustomizer;
import org.springdoc.core.customizers.GlobalOperationCustomizer;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.util.pattern.PathPatternParser;

/**
 * Finds the rules that each operation meets. Springdoc shows an operation first with its handler and later with its
 * path, so what the handler's annotations say is left on the operation in between.
 */
record LimitedOperations(
        Supplier<RuleSet> rules,
        Supplier<PathPatternParser> parser,
        Declarations declarations,
        Set<String> exemptPlans,
        LimitResponses responses)
        implements GlobalOperationCustomizer, GlobalOpenApiCustomizer {

    private static final String COSTS_BY_RULE = "x-ratelimit-annotations";

    @Override
    public Operation customize(Operation operation, HandlerMethod handler) {
        LimitedMethod limited = declarations.find(handler.getMethod(), handler.getBeanType());
        if (limited != null) {
            // Handlers that differ only in parameters or media types share an operation.
            Map<String, String> costs = takeCosts(operation);
            limited.fixedCosts(rules.get())
                    .forEach((rule, cost) -> costs.merge(
                            rule,
                            cost.isPresent() ? Long.toString(cost.getAsLong()) : LimitTable.VARIES,
                            (one, other) -> one.equals(other) ? one : LimitTable.VARIES));
            operation.addExtension(COSTS_BY_RULE, costs);
        }
        return operation;
    }

    @Override
    public void customise(OpenAPI document) {
        if (document.getPaths() == null) {
            return;
        }
        RuleSet all = rules.get();
        Routes routes = new Routes(all, parser.get());
        document.getPaths()
                .forEach((path, item) -> item.readOperationsMap().forEach((method, operation) -> {
                    LimitTable table = new LimitTable(all.plans(), exemptPlans);
                    for (Rule rule : routes.meetingTemplate(Patterns.ofDecoded(path), method.name())) {
                        table.add(rule, Long.toString(rule.cost()));
                    }
                    takeCosts(operation).forEach((id, cost) -> {
                        Rule rule = all.rule(id);
                        if (rule != null) {
                            table.add(rule, cost);
                        }
                    });
                    if (!table.rules().isEmpty()) {
                        operation.setDescription(table.after(operation.getDescription()));
                        responses.addTo(operation, table.rules());
                    }
                }));
    }

    private static Map<String, String> takeCosts(Operation operation) {
        Map<String, String> costs = new LinkedHashMap<>();
        if (operation.getExtensions() != null
                && operation.getExtensions().remove(COSTS_BY_RULE) instanceof Map<?, ?> left) {
            left.forEach((rule, cost) -> costs.put(rule.toString(), cost.toString()));
        }
        return costs;
    }

    /** One operation's limits, in Markdown. Names and limits hold nothing that would need escaping. */
    private static final class LimitTable {

        static final String VARIES = "varies";

        private static final String HEAD = "**Rate limits**\n\n| Rule | Plan | Limit | Notes |\n|---|---|---|---|\n";

        private final Collection<Plan> plans;
        private final Set<String> exemptPlans;
        private final List<Rule> rules = new ArrayList<>();
        private final StringBuilder rows = new StringBuilder();

        LimitTable(Collection<Plan> plans, Set<String> exemptPlans) {
            this.plans = plans;
            this.exemptPlans = exemptPlans;
        }

        /** Passes over a rule that refuses nobody, or that is there already: a request pays a rule once. */
        void add(Rule rule, String cost) {
            Map<Limits, List<String>> plansByLimits = new LinkedHashMap<>();
            for (Plan plan : plans) {
                if (!exemptPlans.contains(plan.id()) && rule.condition().mayHoldOn(plan)) {
                    plansByLimits
                            .computeIfAbsent(rule.limits(plan).stated(), first -> new ArrayList<>())
                            .add(plan.name());
                }
            }
            boolean limits = !Set.of(Limits.UNLIMITED).containsAll(plansByLimits.keySet());
            if (limits && rule.enabled() && !rule.shadow() && !rules.contains(rule)) {
                rules.add(rule);
                plansByLimits.forEach((limit, names) -> rows.append("| `%s` | %s | %s | %s |\n"
                        .formatted(
                                rule.name(),
                                plansByLimits.size() == 1 && plans.stream().allMatch(rule.condition()::mayHoldOn)
                                        ? "all"
                                        : String.join(", ", names),
                                limit,
                                notes(rule, cost))));
            }
        }

        List<Rule> rules() {
            return rules;
        }

        /** The application's own description, and then the table. */
        String after(@Nullable String description) {
            if (description == null || description.isBlank()) {
                return HEAD + rows;
            }
            return description.contains(HEAD) ? description : description + "\n\n" + HEAD + rows;
        }

        /** Plans have their column. Values, addresses and beans are the application's own business. */
        private static Stream<String> described(Term term, String start) {
            String name = (term.value() == null ? "the " : "some values of the ")
                    + (term.kind() == Term.Kind.PARAM ? "parameter" : Names.of(term.kind())) + " `" + term.name() + "`";
            String whom = switch (term.kind()) {
                case PLAN -> null;
                case ANONYMOUS -> "anonymous callers";
                case AUTHORITY, HEADER, PARAM, CLAIM -> "requests with " + name;
                case HOST -> name;
                case IP, BEAN -> "some requests";
            };
            return Stream.ofNullable(whom).map(text -> start + text + ".");
        }

        private static String notes(Rule rule, String cost) {
            StringJoiner notes = new StringJoiner(" ");
            rule.condition().when().stream()
                    .flatMap(term -> described(term, "Only for "))
                    .distinct()
                    .forEach(notes::add);
            rule.condition().unless().stream()
                    .flatMap(term -> switch (term.kind()) {
                        case ANONYMOUS, PLAN, AUTHORITY -> described(term, "Not for ");
                        // The document is public, and must not show the way around a limit.
                        default -> Stream.of("Some requests are exempt.");
                    })
                    .distinct()
                    .forEach(notes::add);
            if (rule.reads(KeyPart.Source.GLOBAL)) {
                notes.add("Shared by all callers.");
            } else if (rule.key().stream().allMatch(KeyPart::isAddress)) {
                notes.add("By address.");
            } else if (rule.reads(KeyPart.Source.ACCOUNT) && !rule.reads(KeyPart.Source.CLIENT)) {
                notes.add("Shared by your account.");
            }
            if (rule.count() != Rule.Count.ALL) {
                notes.add(rule.count() == Rule.Count.FAILURES ? "Only failures count." : "Only successes count.");
            }
            if (!cost.equals("1")) {
                notes.add(
                        cost.equals(VARIES) ? "The cost depends on the request." : "A request counts as " + cost + ".");
            }
            return notes.toString();
        }
    }
}
