package dev.ratelimit.internal.live;

import dev.ratelimit.internal.model.BucketSpec.OnStoreFailure;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Policy.Mode;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.model.RuleSpec;
import dev.ratelimit.internal.model.RuleSpec.Field;
import dev.ratelimit.internal.rules.RuleCompiler;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * What the switches make of the rules.
 *
 * @param scaled the rules with their limits in force, whatever the mode
 * @param inForce those, all as shadow rules unless the mode is to enforce
 * @param forOperators the policy of requests for this starter's endpoints, which no live change may close
 */
record SwitchedRules(Overlay overlay, Switches switches, RuleSet scaled, RuleSet inForce, Policy forOperators) {

    static SwitchedRules of(Overlay overlay) {
        Switches switches = overlay.switches();
        RuleCompiler compiler = overlay.compiler;
        RuleCompiler scaling = compiler.withScale(switches.scale());
        // Naming the plans again has every rule compiled again.
        RuleSet scaled = switches.isScaled()
                ? scaling.overlay(overlay.rules(), overlay.rules().plans(), List.of())
                : overlay.rules();
        Predicate<Rule> suspended = rule -> switches.mode() != Mode.ENFORCE;
        // Otherwise an outage of the store would keep operators from the switch that is meant for it.
        RuleSet operators = with(
                compiler,
                overlay.configured,
                rule -> rule.onStoreFailure() == OnStoreFailure.CLOSED,
                Field.ON_STORE_FAILURE,
                "local");
        return new SwitchedRules(
                overlay,
                switches,
                scaled,
                with(scaling, scaled, suspended, Field.SHADOW, "true"),
                Policy.of(with(compiler, operators, suspended, Field.SHADOW, "true"), switches.mode()));
    }

    /** The ids of the rules that only the mode keeps from being enforced. */
    Set<String> suspended() {
        return switches.mode() == Mode.ENFORCE
                ? Set.of()
                : scaled.rules().stream()
                        .filter(rule -> rule.enabled() && !rule.shadow())
                        .map(Rule::id)
                        .collect(Collectors.toSet());
    }

    private static RuleSet with(
            RuleCompiler compiler, RuleSet rules, Predicate<Rule> which, Field field, String value) {
        Setting setting = new Setting(Names.of(field), Setting.Layer.LIVE, value);
        List<RuleSpec> layers = rules.rules().stream()
                .filter(which)
                .map(rule -> new RuleSpec(rule.name(), Map.of(field, setting), Map.of()))
                .toList();
        return layers.isEmpty() ? rules : compiler.overlay(rules, List.of(), layers);
    }
}
