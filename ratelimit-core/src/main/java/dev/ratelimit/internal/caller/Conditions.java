package dev.ratelimit.internal.caller;

import dev.ratelimit.internal.key.Address;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.Condition;
import dev.ratelimit.internal.model.Condition.Truth;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.PlanLimits;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.model.RuleCharge.Doubt;
import dev.ratelimit.internal.model.Term;
import java.util.List;
import java.util.Objects;

/**
 * Tests rules' conditions against a call. A rule whose condition cannot be told applies, so that no failure switches a
 * limit off, and its charge carries the doubt, so that a refusal asks for a retry within seconds.
 */
public final class Conditions {

    private static final Term AUTHORIZATION = new Term(Term.Kind.HEADER, "Authorization", null, null, "");

    private Conditions() {}

    public static Truth test(Call call, Rule rule) {
        return test(call, call, rule);
    }

    /** For code that names a client while it serves a request, which may be somebody else's. */
    public static Truth test(Call client, Call request, Rule rule) {
        return rule.condition().isNone()
                ? Truth.YES
                : rule.condition().test(term -> test(term.kind().needsCaller() ? client : request, rule, term));
    }

    /** Whether some request of this caller could meet the rule. */
    public static boolean mayHoldForCaller(Call call, Rule rule) {
        return rule.condition().test(term -> term.kind().isOfRequest() ? Truth.UNKNOWN : test(call, rule, term))
                != Truth.NO;
    }

    /** Whether the rule may apply to this request if nobody is ever signed in on it. Asks no resolver. */
    public static boolean mayHoldWithoutSignIn(Call call, Rule rule, boolean callerIsKnown) {
        return rule.condition().isNone()
                || rule.condition().test(term -> switch (term.kind()) {
                            case ANONYMOUS -> callerIsKnown ? test(call, rule, term) : Truth.YES;
                            case PLAN ->
                                callerIsKnown ? test(call, rule, term) : Truth.of(term.matches(call.anonymousPlan()));
                            case AUTHORITY, CLAIM -> Truth.NO;
                            case BEAN -> Truth.UNKNOWN;
                            case HEADER, PARAM, HOST, IP -> test(call, rule, term);
                        })
                        != Truth.NO;
    }

    /** The charge for a request that may never reach sign-in; see {@link RuleCharge#beforeSignIn}. */
    public static RuleCharge beforeSignIn(Call call, RuleCharge charge) {
        return charge.beforeSignIn(test(call, charge.rule(), AUTHORIZATION) == Truth.YES);
    }

    /** The charge of a rule whose condition has not ruled the call out. */
    public static RuleCharge qualified(Call call, RuleCharge charge, Truth holds) {
        Condition condition = charge.rule().condition();
        if (condition.isNone()) {
            return charge;
        } else if (charge.doubt() instanceof Doubt.Expired expired) {
            // The customer may have left the plan that the rule is for, or have only just become one.
            return charge.with(
                    charge.limits(),
                    new Doubt.Expired(() -> expired.renewed().get().thenApply(Conditions::ifStillDue)));
        } else if (holds == Truth.YES) {
            return charge;
        } else if (condition.isForGuests()
                && isAnonymous(call.caller()) == Truth.UNKNOWN
                && charge.doubt() instanceof Doubt.Unsettled) {
            return charge.with(charge.limits(), Doubt.UNRESOLVED);
        }
        return charge.doubt() == null && condition.has(kind -> kind == Term.Kind.BEAN)
                ? charge.with(charge.limits(), Doubt.UNSETTLED)
                : charge;
    }

    private static RuleCharge ifStillDue(RuleCharge renewed) {
        Condition condition = renewed.rule().condition();
        boolean due = condition.mayHoldOn(Objects.requireNonNull(renewed.plan()))
                && !(condition.isForGuests() && renewed.client() != null);
        return due || renewed.doubt() instanceof Doubt.Unknown ? renewed : renewed.with(PlanLimits.UNLIMITED, null);
    }

    private static Truth test(Call call, Rule rule, Term term) {
        if (term.kind() == Term.Kind.ANONYMOUS) {
            return isAnonymous(call.caller());
        } else if (term.kind() == Term.Kind.PLAN) {
            return call.isPlanInDoubt()
                    ? Truth.UNKNOWN
                    : Truth.of(term.matches(call.caller().under(rule).plan()));
        }
        Address address = term.block() == null ? null : call.source().address();
        if (term.block() != null && address != null) {
            return Truth.of(term.block().contains(address));
        }
        try {
            List<String> values = call.source().values(term);
            return values == null ? Truth.UNKNOWN : test(term, values);
        } catch (CallSource.ResolverFailed logged) {
            return Truth.UNKNOWN;
        }
    }

    private static Truth test(Term term, List<String> values) {
        for (String value : values) {
            if (term.matches(value)
                    || (term.kind() == Term.Kind.HEADER
                            && term.value() != null
                            && term.matches(HeaderSpellings.usual(term.name(), value)))) {
                return Truth.YES;
            } else if (term.kind() == Term.Kind.PARAM && term.folded().matches(KeyPart.fold(value))) {
                // The application may or may not take TRUE for true, and neither must be a way around a limit.
                return Truth.UNKNOWN;
            }
        }
        return Truth.NO;
    }

    private static Truth isAnonymous(Caller caller) {
        List<KeyValue> values = caller.key().values();
        if (values.isEmpty()
                || values.get(0).kind() == KeyValue.Kind.ID
                || values.get(0).kind() == KeyValue.Kind.USER) {
            return Truth.NO;
        }
        boolean resolverFailed = caller.certainty() == Customers.Certainty.NOT_ASKED
                && caller.credentials().id() == null;
        return resolverFailed || caller.certainty().isUnknown() ? Truth.UNKNOWN : Truth.YES;
    }
}
