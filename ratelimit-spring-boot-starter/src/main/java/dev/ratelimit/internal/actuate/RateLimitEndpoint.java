package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.fleet.Counts;
import dev.ratelimit.internal.fleet.Fleet;
import dev.ratelimit.internal.live.Edit;
import dev.ratelimit.internal.live.Kind;
import dev.ratelimit.internal.live.Layers;
import dev.ratelimit.internal.live.LiveEditor;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.live.Switches;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.observe.DecisionCounters;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.annotation.DeleteOperation;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.annotation.WebEndpoint;
import org.springframework.http.server.PathContainer;
import org.springframework.lang.Nullable;

/**
 * {@code /actuator/ratelimit}: switches, rules and plans. Spring's own {@code Nullable} marks optional parameters on
 * Boot 3.5 too.
 *
 * @param rulesMet gives the ids of the rules that a path and method would meet
 */
@SuppressWarnings("deprecation")
@WebEndpoint(id = Api.RULES, defaultAccess = Access.READ_ONLY)
record RateLimitEndpoint(
        LivePolicy policies,
        LiveEditor editor,
        DecisionCounters counters,
        StoreStatus store,
        FleetViews fleet,
        BiFunction<PathContainer, String, Set<String>> rulesMet,
        Optional<Refresher> refresher) {

    private static final List<String> SWITCHES = List.of(Switches.MODE, Switches.SCALE);

    private enum Scope {
        FLEET,
        INSTANCE
    }

    @ReadOperation
    public View overview(@Nullable String path, @Nullable String method) {
        RuleSet rules = policies.rules();
        FleetViews.Found<Fleet.Overview> all = fleet.overview();
        RuleViews views = new RuleViews(policies, rules, counters, all.map(Fleet.Overview::counts));
        View plans = new View();
        rules.plans().forEach(plan -> plans.with(plan.name(), views.of(plan)));
        View shown = new View();
        rules.rules().stream().filter(metBy(path, method)).forEach(rule -> shown.with(rule.name(), views.of(rule)));
        List<View> history = editor.history().stream()
                .map(edit -> EditViews.of(edit, editor.canUndo(edit)))
                .toList();
        return View.of("enabled", store.enabled())
                .withAll(switched())
                .with("store", store.describe())
                .with("plans", plans)
                .with("rules", shown)
                .with("fleet", all.coverage())
                .with("instances", all.map(FleetViews::instances))
                .with("traffic", all.map(FleetViews::traffic))
                .with("overridesNotApplied", policies.problems())
                .with(
                        "refresh",
                        refresher
                                .flatMap(Refresher::latest)
                                .map(RateLimitEndpoint::refreshed)
                                .orElse(null))
                .with("history", history);
    }

    @WriteOperation
    public View setSwitches(Write write) {
        write.takes(List.of(Switches.MODE, Switches.SCALE, "for", "scope", "undo"));
        if (write.has("undo")) {
            return write.undo(Api.RULES);
        }
        long end = write.endMillis();
        Map<String, String> values = Switches.checked(write.values(SWITCHES));
        if (values.isEmpty()) {
            throw new InvalidSettingException("The body must say what to do.", "Give mode, scale or both, or undo.");
        }
        try {
            return editSwitches(write, Edit.Action.SET, layers -> layers.with(values, end));
        } catch (StoreException outage) {
            throw new StoreException(
                    outage.kind(), outage.reason() + ". With the scope 'instance', this instance switches without it");
        }
    }

    @DeleteOperation
    public View dropSwitches(Write write) {
        write.takes(List.of("field", "temporary", "scope"));
        UnaryOperator<Layers> drop = write.dropping(SWITCHES);
        if (write.has("scope") || write.isPreviewed() || write.dropAction() != Edit.Action.CLEAR) {
            return editSwitches(write, write.dropAction(), drop);
        }
        boolean hadItsOwn = !policies.ownSwitches().isEmpty();
        editor.editThisInstance(Edit.Action.CLEAR, drop, write.submission());
        try {
            return editSwitches(write, Edit.Action.CLEAR, drop);
        } catch (StoreException outage) {
            if (hadItsOwn) {
                return write.reply(switched(), "this instance only: the store did not answer");
            }
            throw outage;
        }
    }

    @ReadOperation
    public View read(@Selector String section, @Selector String entryName) {
        Kind kind = kind(section);
        Counts fleetCounts = kind == Kind.RULE ? fleet.overview().map(Fleet.Overview::counts) : null;
        return view(kind, entryName, fleetCounts).orElseThrow(() -> Api.notFound(Names.of(kind), entryName, ""));
    }

    // Boot lets a body's field replace a selector of the same name, so neither is called "name".
    @WriteOperation
    public View write(@Selector String section, @Selector String entryName, Write write) {
        write.takes(Stream.concat(RuleEdits.RULE_FIELDS.stream(), Stream.of("extends", "for"))
                .toList());
        RuleEdits edits = new RuleEdits(policies, editor);
        if (kind(section) == Kind.RULE) {
            edits.overrideRule(entryName, write);
        } else {
            edits.overridePlan(entryName, write);
        }
        return echo(kind(section), entryName, write);
    }

    @DeleteOperation
    public View drop(@Selector String section, @Selector String entryName, Write write) {
        write.takes(List.of("field", "temporary"));
        new RuleEdits(policies, editor).drop(kind(section), entryName, write);
        return echo(kind(section), entryName, write);
    }

    private Predicate<Rule> metBy(@Nullable String path, @Nullable String method) {
        if (path == null && method == null) {
            return rule -> true;
        } else if (path == null) {
            throw new InvalidSettingException("A method alone selects nothing.", "Give a path too.");
        }
        Setting given = Api.field("path", path);
        if (!given.text().matches("/(?:[^%]|%\\p{XDigit}{2})*+")) {
            throw given.invalid("Give a path as the application's mappings see it, such as /api/search.");
        }
        Set<String> met = rulesMet.apply(
                PathContainer.parsePath(given.text().replaceFirst("\\?.*", "")),
                Objects.requireNonNullElse(method, "GET").toUpperCase(Locale.ROOT));
        return rule -> rule.enabled() && met.contains(rule.id());
    }

    private View editSwitches(Write write, Edit.Action action, UnaryOperator<Layers> change) {
        if (write.setting("scope").map(scope -> scope.choice(Scope.class)).orElse(Scope.FLEET) == Scope.INSTANCE) {
            editor.editThisInstance(action, change, write.submission());
            return write.reply(switched(), Write.THIS_INSTANCE);
        }
        editor.edit(Kind.SWITCHES, Switches.ID, action, change, write.submission());
        return write.reply(switched());
    }

    private View switched() {
        Layers shared = policies.layers(Kind.SWITCHES, Switches.ID);
        Layers own = policies.ownSwitches();
        Map<String, String> sources = new TreeMap<>();
        for (String key : SWITCHES) {
            sources.put(
                    key,
                    own.values().containsKey(key) ? "instance" : shared.values().containsKey(key) ? "live" : "default");
        }
        return View.of("mode", Names.of(policies.get().mode()))
                .with("scale", policies.switches().scale())
                .with("sources", sources)
                .withAll(EditViews.temporary(shared.under(own), Switches.NORMAL.values()));
    }

    private static View refreshed(Refresher.Result result) {
        return View.of("when", result.when().toString())
                .with("applied", result.problem() == null)
                .with("problem", result.problem())
                .with("needsRestart", result.needsRestart());
    }

    /** A write does not wait for the fleet's counts. */
    private View echo(Kind kind, String name, Write write) {
        return write.reply(view(kind, name, null).orElseGet(() -> View.of("deleted", name)));
    }

    private Optional<View> view(Kind kind, String name, @Nullable Counts fleetCounts) {
        RuleSet rules = policies.rules();
        RuleViews views = new RuleViews(policies, rules, counters, fleetCounts);
        return kind == Kind.RULE
                ? Optional.ofNullable(rules.rule(name)).map(views::of)
                : Optional.ofNullable(rules.plan(name)).map(views::of);
    }

    private static Kind kind(String segment) {
        return switch (segment) {
            case "rules" -> Kind.RULE;
            case "plans" -> Kind.PLAN;
            default -> throw Api.notFound("section", segment, "");
        };
    }
}
