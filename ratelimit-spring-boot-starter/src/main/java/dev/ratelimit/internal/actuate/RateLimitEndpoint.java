package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.actuate.RuleView.RuleCounts;
import dev.ratelimit.internal.live.Edit;
import dev.ratelimit.internal.live.Kind;
import dev.ratelimit.internal.live.LiveEditor;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.live.Switches;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.observe.DecisionCounters;
import dev.ratelimit.internal.refresh.Refresher;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.math.BigDecimal;
import java.security.Principal;
import java.time.Clock;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.annotation.DeleteOperation;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.boot.actuate.endpoint.web.annotation.WebEndpoint;
import org.springframework.http.server.PathContainer;
import org.springframework.lang.Nullable;

/** {@code /actuator/ratelimit}: switches, rules and plans. Spring's own {@code Nullable} marks optional fields on Boot 3.5 too. */
@SuppressWarnings({"deprecation", "TooManyParameters"}) // Boot binds a body only to flat parameters.
@WebEndpoint(id = EndpointIds.RULES, defaultAccess = Access.READ_ONLY)
final class RateLimitEndpoint {

    private final LivePolicy policies;
    private final LiveEditor editor;
    private final DecisionCounters counters;
    private final StoreStatus store;
    private final FleetViews fleet;
    private final BiFunction<PathContainer, String, Set<String>> rulesMet;
    private final RuleEdits edits;
    private final SwitchEdits switches;
    private final Supplier<Optional<Refresher.Result>> refreshes;
    private final Writes writes;
    private final Clock clock;

    record Overview(
            boolean enabled,
            String mode,
            BigDecimal scale,
            Map<String, String> sources,
            @Nullable Map<String, Temporary> temporary,
            Map<String, Object> store,
            Map<String, PlanView> plans,
            Map<String, RuleView> rules,
            FleetViews.Coverage fleet,
            @Nullable List<FleetViews.InstanceView> instances,
            @Nullable FleetViews.Traffic traffic,
            Map<String, String> overridesNotApplied,
            @Nullable Refreshed refresh,
            List<EditView> history)
            implements View {}

    record Switched(
            String mode,
            BigDecimal scale,
            Map<String, String> sources,
            @Nullable Map<String, Temporary> temporary,
            String appliesTo)
            implements View {}

    record Refreshed(String when, boolean applied, @Nullable String problem, List<String> needsRestart)
            implements View {

        static Refreshed of(Refresher.Result result) {
            return new Refreshed(
                    result.when().toString(), result.problem() == null, result.problem(), result.needsRestart());
        }
    }

    record Deleted(String deleted, String appliesTo) implements View {}

    /** Takes the ids of the rules that a path and method would meet from {@code rulesMet}. */
    RateLimitEndpoint(
            LivePolicy policies,
            LiveEditor editor,
            DecisionCounters counters,
            StoreStatus store,
            FleetViews fleet,
            BiFunction<PathContainer, String, Set<String>> rulesMet,
            Supplier<Optional<Refresher.Result>> refreshes,
            Clock clock) {
        this.policies = policies;
        this.editor = editor;
        this.counters = counters;
        this.store = store;
        this.fleet = fleet;
        this.rulesMet = rulesMet;
        this.refreshes = refreshes;
        this.clock = clock;
        writes = new Writes(editor);
        edits = new RuleEdits(policies, editor);
        switches = new SwitchEdits(policies, editor);
    }

    @ReadOperation
    public WebEndpointResponse<View> overview(@Nullable String path, @Nullable String method) {
        return Replies.of(() -> {
            RuleSet rules = policies.rules();
            FleetViews.Overview all = fleet.overview();
            RuleCounts counts = RuleCounts.of(counters, all);
            Map<String, PlanView> planViews = new LinkedHashMap<>();
            rules.plans().forEach(plan -> planViews.put(plan.name(), PlanView.of(plan, rules, policies, null)));
            Map<String, RuleView> ruleViews = new LinkedHashMap<>();
            rules.rules().stream()
                    .filter(shown(path, method))
                    .forEach(rule -> ruleViews.put(rule.name(), RuleView.of(rule, rules, policies, counts, null)));
            return new Overview(
                    store.enabled(),
                    Names.of(policies.get().mode()),
                    policies.switches().scale(),
                    switches.sources(),
                    switches.temporary(),
                    store.describe(),
                    planViews,
                    ruleViews,
                    all.coverage(),
                    all.instances(),
                    all.traffic(),
                    policies.problems(),
                    refreshes.get().map(Refreshed::of).orElse(null),
                    editor.history().stream()
                            .map(edit -> EditView.of(edit, editor.canUndo(edit)))
                            .toList());
        });
    }

    @WriteOperation
    public WebEndpointResponse<View> setSwitches(
            @Nullable String mode,
            @Nullable String scale,
            @Nullable String duration,
            @Nullable String scope,
            @Nullable String undo,
            @Nullable String preview,
            @Nullable String confirm,
            @Nullable Principal principal) {
        return writes.run(principal, preview, confirm, who -> {
            if (undo != null) {
                Replies.undoStandsAlone(mode, scale, duration, scope);
                Edit edit = EditView.toUndo(undo, editor, EndpointIds.RULES);
                editor.undo(edit, who);
                return new Replies.Undone(
                        undo, edit.forInstance() ? SwitchEdits.THIS_INSTANCE : Replies.appliesTo(editor));
            }
            Map<String, String> values = new HashMap<>();
            values.compute(Switches.MODE, (field, none) -> mode);
            values.compute(Switches.SCALE, (field, none) -> scale);
            return switched(switches.set(values, Replies.endMillis(duration, clock), scope, who));
        });
    }

    @DeleteOperation
    public WebEndpointResponse<View> dropSwitches(
            @Nullable String field,
            @Nullable String temporary,
            @Nullable String scope,
            @Nullable String preview,
            @Nullable String confirm,
            @Nullable Principal principal) {
        return writes.run(
                principal, preview, confirm, who -> switched(switches.drop(Deletion.of(field, temporary), scope, who)));
    }

    @ReadOperation
    public WebEndpointResponse<View> read(@Selector String section, @Selector String entryName) {
        return Replies.of(() -> view(kind(section), entryName, null)
                .orElseThrow(() -> new Replies.NotFound(Names.of(kind(section)), entryName)));
    }

    // Boot lets a body's field replace a selector of the same name, so neither is called "name".
    @WriteOperation
    public WebEndpointResponse<View> write(
            @Selector String section,
            @Selector String entryName,
            RuleFields fields,
            @Nullable String plans,
            @Nullable String parent,
            @Nullable String duration,
            @Nullable String preview,
            @Nullable String confirm,
            @Nullable Principal principal) {
        return writes.run(principal, preview, confirm, who -> {
            long end = Replies.endMillis(duration, clock);
            if (kind(section) == Kind.RULE && parent != null) {
                throw new InvalidSettingException(
                        "Only a plan has the field 'extends'.", "Post it to ratelimit/plans/{name}.");
            } else if (kind(section) == Kind.RULE) {
                edits.overrideRule(entryName, fields.values(), plans, end, who);
            } else {
                edits.overridePlan(entryName, RuleEdits.planLimit(fields, plans, parent), parent, end, who);
            }
            return echo(kind(section), entryName);
        });
    }

    @DeleteOperation
    public WebEndpointResponse<View> drop(
            @Selector String section,
            @Selector String entryName,
            @Nullable String field,
            @Nullable String temporary,
            @Nullable String preview,
            @Nullable String confirm,
            @Nullable Principal principal) {
        return writes.run(principal, preview, confirm, who -> {
            edits.drop(kind(section), entryName, Deletion.of(field, temporary), who);
            return echo(kind(section), entryName);
        });
    }

    private Predicate<Rule> shown(@Nullable String path, @Nullable String method) {
        if (path == null && method == null) {
            return rule -> true;
        }
        if (path == null) {
            throw new InvalidSettingException("A method alone selects nothing.", "Give a path too.");
        }
        Setting given = Replies.field("path", path);
        if (!given.text().matches("/(?:[^%]|%\\p{XDigit}{2})*+")) {
            throw given.invalid("Give a path as the application's mappings see it, such as /api/search.");
        }
        Set<String> met = rulesMet.apply(
                PathContainer.parsePath(given.text().replaceFirst("\\?.*", "")),
                Objects.requireNonNullElse(method, "GET").toUpperCase(Locale.ROOT));
        return rule -> rule.enabled() && met.contains(rule.id());
    }

    private View switched(String appliesTo) {
        return new Switched(
                Names.of(policies.get().mode()),
                policies.switches().scale(),
                switches.sources(),
                switches.temporary(),
                appliesTo);
    }

    private View echo(Kind kind, String name) {
        String appliesTo = Replies.appliesTo(editor);
        return view(kind, name, appliesTo).orElseGet(() -> new Deleted(name, appliesTo));
    }

    private Optional<View> view(Kind kind, String name, @Nullable String appliesTo) {
        RuleSet rules = policies.rules();
        return kind == Kind.RULE
                ? Optional.ofNullable(rules.rule(name))
                        .map(rule -> RuleView.of(rule, rules, policies, counts(appliesTo != null), appliesTo))
                : Optional.ofNullable(rules.plan(name)).map(plan -> PlanView.of(plan, rules, policies, appliesTo));
    }

    /** A write does not wait for the fleet's. */
    private RuleCounts counts(boolean written) {
        return RuleCounts.of(counters, written ? FleetViews.Overview.NONE : fleet.overview());
    }

    private static Kind kind(String segment) {
        return switch (segment) {
            case "rules" -> Kind.RULE;
            case "plans" -> Kind.PLAN;
            default -> throw new Replies.NotFound("section", segment);
        };
    }
}
