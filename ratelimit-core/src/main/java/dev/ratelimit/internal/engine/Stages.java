package dev.ratelimit.internal.engine;

import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.caller.ClientOptions;
import dev.ratelimit.internal.model.Condition;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.PlanLimits;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSpec.Field;
import dev.ratelimit.internal.model.Term;
import dev.ratelimit.internal.text.InvalidSettingException;
import org.jspecify.annotations.Nullable;

/**
 * Which rules can run before users are signed in. Those that can do, so that they also count failed sign-ins.
 *
 * @param secured whether Spring Security signs them in; otherwise any of the application's filters may
 * @param resolver whether a {@code ClientResolver} bean names the caller
 */
public record Stages(boolean secured, boolean resolver, ClientOptions clients) {

    public boolean callerIsKnownEarly() {
        return !resolver
                && isKnownEarly(clients.key())
                && isKnownEarly(clients.planFrom())
                && isKnownEarly(clients.accountFrom());
    }

    /**
     * Whether an early rule must have the caller although Spring Security has not run. It must if it counts by the id of
     * a customer, who may have a limit and a renewal date of their own. Their record names their plan too. A
     * rule that guards a sign-in may have no limit but the plan's.
     */
    boolean countsCustomer(Rule rule, Call call) {
        return guardsOwnSignIn(rule) || (!resolver && rule.countsByClient(clients.key()) && call.isCustomer());
    }

    public boolean runsEarly(Rule rule) {
        return guardsOwnSignIn(rule)
                || ((!rule.dependsOnPlan() || callerIsKnownEarly())
                        && keyIsKnownEarly(rule)
                        && conditionIsKnownEarly(rule));
    }

    /**
     * Whether a rule on an address or a parameter could run early if it had no limits per plan, and no condition on the caller. Such a rule may guard a
     * login, so its own limit is applied to the requests that Security answers itself. Rules on other keys are left
     * out: by sending a tenant's header, a stranger could use up that tenant's limit.
     */
    boolean waitsOnlyForPlan(Rule rule) {
        PlanLimits own = rule.withoutPlan();
        return own != null
                && !runsEarly(rule)
                && rule.cost() <= own.capacity()
                && keyIsKnownEarly(rule)
                && rule.key().stream().anyMatch(part -> part.isAddress() || part.source() == KeyPart.Source.PARAM);
    }

    /** Refuses a rule that would never see the failures it is meant to count. */
    public void check(Rule rule) {
        if (secured && rule.hasPath() && rule.count() == Rule.Count.FAILURES && !runsEarly(rule)) {
            throw rule.spec()
                    .invalid(
                            Field.COUNT,
                            "The rule needs the authenticated caller, so it runs after Spring Security and never sees a "
                                    + "failed login. "
                                    + (conditionIsKnownEarly(rule)
                                            ? ""
                                            : "Leave only header, param, host and ip terms in its when and unless. ")
                                    + (rule.dependsOnPlan() ? "Give it one limit for all plans, and" : "Give it")
                                    + " a key such as ip or param:username.");
        }
    }

    /** Refuses a live edit that would move a rule behind Spring Security, where it no longer sees logins or rejected requests. */
    public void checkEdit(Rule before, Rule after) {
        // A rule that waits only for its condition goes on counting those requests, under the same limit.
        boolean sameLimit = waitsOnlyForPlan(after) && !after.dependsOnPlan();
        if (secured && before.hasPath() && reach(after) < reach(before) && !sameLimit) {
            throw new InvalidSettingException(
                    "Rule '" + before.name()
                            + "' counts the requests that Spring Security answers itself, such as logins. "
                            + "With this change it would wait for the authenticated caller, and could miss them.",
                    "Leave the rule as it is, and create a second rule with the same path for the new limit or condition. Nothing was changed.");
        }
    }

    /** How much of a rule applies before Spring Security: all of it, only its own limit, or nothing. */
    private int reach(Rule rule) {
        return runsEarly(rule) ? 2 : waitsOnlyForPlan(rule) ? 1 : 0;
    }

    /** Such a rule must see what the application's own sign-in filter rejects, so it takes the caller as they arrive. */
    public boolean guardsOwnSignIn(Rule rule) {
        return !secured
                && rule.count() == Rule.Count.FAILURES
                && conditionIsKnownEarly(rule)
                && !rule.reads(KeyPart.Source.PRINCIPAL)
                && !rule.reads(KeyPart.Source.CLAIM);
    }

    private boolean conditionIsKnownEarly(Rule rule) {
        Condition condition = rule.condition();
        return condition.isNone()
                || (!condition.has(Term.Kind::needsUser)
                        && (callerIsKnownEarly() || !condition.has(Term.Kind::needsCaller)));
    }

    private boolean keyIsKnownEarly(Rule rule) {
        for (int i = 0; i < rule.key().size(); i++) {
            if (!isKnownEarly(rule.key().get(i))) {
                return false;
            }
        }
        return true;
    }

    private static boolean isKnownEarly(ClientOptions.@Nullable NameSource source) {
        return source == null || source.kind() == ClientOptions.NameSource.Kind.HEADER;
    }

    private boolean isKnownEarly(KeyPart part) {
        return switch (part.source()) {
            case IP, SUBNET, GLOBAL, HEADER, PARAM, PATH -> true;
            case CLIENT, ACCOUNT -> callerIsKnownEarly();
            case PRINCIPAL, CLAIM, BEAN, EXPRESSION -> false;
        };
    }
}
