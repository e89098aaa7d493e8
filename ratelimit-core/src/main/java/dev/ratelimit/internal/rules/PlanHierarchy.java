package dev.ratelimit.internal.rules;

import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Works out which plans each plan extends. */
public final class PlanHierarchy {

    private PlanHierarchy() {}

    /** Both by id. A plan that replaces another and says nothing of a parent keeps that one's. */
    public static Map<String, Plan> merge(Collection<Plan> base, Collection<Plan> more) {
        Map<String, Plan> plans = new LinkedHashMap<>();
        Stream.concat(base.stream(), more.stream())
                .forEach(plan -> plans.merge(
                        plan.id(), plan, (old, next) -> next.parent() == null ? next.extending(old.parent()) : next));
        plans.replaceAll((id, plan) -> plan.withAncestors(ancestors(plan, plans)));
        return plans;
    }

    private static List<String> ancestors(Plan plan, Map<String, Plan> plans) {
        List<Plan> line = new ArrayList<>(List.of(plan));
        Setting name = plan.parent();
        while (name != null && !name.items().isEmpty()) {
            Plan parent = plans.get(Names.id(name.text()));
            if (parent == null) {
                throw name.invalid(RuleSet.usePlans(plans));
            }
            boolean seen = line.contains(parent);
            line.add(parent);
            if (seen) {
                throw name.invalid("The plans extend each other in a cycle: "
                        + line.stream().map(Plan::name).collect(Collectors.joining(", ")) + ". Remove one link.");
            }
            name = parent.parent();
        }
        return line.stream().skip(1).map(Plan::id).toList();
    }
}
