package dev.ratelimit.internal.actuate;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import dev.ratelimit.internal.live.Entry;
import dev.ratelimit.internal.live.Kind;
import dev.ratelimit.internal.live.Layers;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.text.Names;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A plan as an operator reads it.
 *
 * @param limitAsWritten before the region's share and the scale; null where they change nothing
 * @param override its live fields; null if it has none
 * @param created whether it exists only through those
 * @param appliesTo only in the reply to a write
 */
record PlanView(
        String name,
        String limit,
        @Nullable String limitAsWritten,
        String source,
        @JsonProperty("extends") @Nullable String parent,
        @Nullable Map<String, String> override,
        @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean created,
        @Nullable Map<String, Temporary> temporary,
        @Nullable String appliesTo)
        implements View {

    static PlanView of(Plan plan, RuleSet rules, LivePolicy policies, @Nullable String appliesTo) {
        String inForce = rules.regional(plan)
                .underScale(policies.switches().scale(), Algorithm.TOKEN_BUCKET)
                .toString();
        String written = plan.limits().toString();
        Layers live = policies.layers(Kind.PLAN, plan.id());
        return new PlanView(
                plan.name(),
                inForce,
                written.equals(inForce) ? null : written,
                Names.of(plan.setting().layer()),
                parentOf(plan, rules),
                live.isEmpty() ? null : EditView.shown(live),
                policies.configured().plan(plan.name()) == null,
                Temporary.in(live, valuesOf(plan.name(), policies.configured())),
                appliesTo);
    }

    private static @Nullable String parentOf(Plan plan, RuleSet rules) {
        Plan parent =
                plan.ancestors().isEmpty() ? null : rules.plan(plan.ancestors().get(0));
        return parent == null ? null : parent.name();
    }

    /** Under the keys that an override of the plan would have. */
    private static Map<String, String> valuesOf(String name, RuleSet rules) {
        Plan plan = rules.plan(name);
        return plan == null
                ? Map.of()
                : new Entry.PlanOverride(name, plan.limits().toString(), parentOf(plan, rules)).values();
    }
}
