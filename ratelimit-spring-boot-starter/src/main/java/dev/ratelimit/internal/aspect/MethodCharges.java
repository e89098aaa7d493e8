package dev.ratelimit.internal.aspect;

import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.caller.Conditions;
import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.engine.CurrentRequest;
import dev.ratelimit.internal.engine.Origin;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.Condition;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BiPredicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Works out what a call of an annotated method owes. */
record MethodCharges(Callers callers, Identity identity, Supplier<Policy> policies) {

    private static final Object[] NO_ARGUMENTS = {};

    Call outsideRequest(Identity user) {
        return new Call(callers, policies.get(), callers.outsideRequest(user));
    }

    List<Rule> rules(LimitedMethod method, Policy policy) {
        return method.declarations().stream()
                .map(declaration -> rule(policy, declaration))
                .toList();
    }

    /** What a request owes those rules of its handler that need no arguments. */
    List<RuleCharge> beforeArguments(LimitedMethod handler, CurrentRequest request) {
        return of(
                handler,
                request.call(),
                NO_ARGUMENTS,
                (declaration, rule) -> !request.exempt() && !handler.needsArguments(declaration, rule));
    }

    /** What it owes the others. */
    List<RuleCharge> ofHandler(LimitedMethod handler, CurrentRequest request, @Nullable Object[] arguments) {
        return of(
                handler,
                request.call(),
                arguments,
                (declaration, rule) -> !request.exempt()
                        && (!request.chargedBeforeArguments() || handler.needsArguments(declaration, rule)));
    }

    boolean needsArguments(LimitedMethod handler, Policy policy) {
        return handler.declarations().stream()
                .anyMatch(declaration -> handler.needsArguments(declaration, rule(policy, declaration)));
    }

    /** For a call that is paid later. */
    ChargesAhead ahead(
            LimitedMethod method, Call call, @Nullable CurrentRequest request, @Nullable Object[] arguments) {
        return ahead(of(method, call, arguments, dueInService(request)), call, request);
    }

    static ChargesAhead ahead(List<RuleCharge> charges, Call call, @Nullable CurrentRequest request) {
        Origin origin = request != null ? request.origin() : Origin.of(call.knownKeys());
        return new ChargesAhead(charges, call.laterLimits(), origin, bannable(call, request));
    }

    /** A service's global rule stands for a provider's quota, which no address is exempt from. */
    static BiPredicate<Declaration, Rule> dueInService(@Nullable CurrentRequest request) {
        return (declaration, rule) -> request == null || !request.exempt() || rule.reads(KeyPart.Source.GLOBAL);
    }

    static @Nullable Key bannable(Call call, @Nullable CurrentRequest request) {
        return request != null && request.isPastBans() ? null : call.bannable();
    }

    List<RuleCharge> of(
            LimitedMethod method, Call call, @Nullable Object[] arguments, BiPredicate<Declaration, Rule> due) {
        List<RuleCharge> charges = new ArrayList<>();
        for (Declaration declaration : method.declarations()) {
            Rule rule = rule(call.policy(), declaration);
            Condition.Truth holds = due.test(declaration, rule) ? Conditions.test(call, rule) : Condition.Truth.NO;
            if (holds != Condition.Truth.NO) {
                RuleCharge charge = call.charge(
                        rule,
                        method.cost(declaration, rule, arguments),
                        part -> part.source() == KeyPart.Source.EXPRESSION ? method.key(part, arguments) : null);
                charges.add(Conditions.qualified(call, charge, holds));
            }
        }
        return charges;
    }

    private Rule rule(Policy policy, Declaration declaration) {
        Rule rule = policy.rules().rule(declaration.spec().name());
        // A lazy bean may have brought the rule in after the request took its snapshot.
        return rule != null
                ? rule
                : Objects.requireNonNull(
                        policies.get().rules().rule(declaration.spec().name()));
    }
}
