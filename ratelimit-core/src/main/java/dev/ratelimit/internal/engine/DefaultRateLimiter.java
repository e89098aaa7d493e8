package dev.ratelimit.internal.engine;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Usage;
import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.caller.NamedClient;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.support.Waiter;
import dev.ratelimit.internal.text.Setting;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The {@link RateLimiter} bean: each call is an admission of its own, under one rule. */
public final class DefaultRateLimiter implements RateLimiter {

    private final Engine engine;
    private final Callers callers;
    private final Waiter waiter;
    private final CurrentRequest.Finder requests;
    private final Supplier<Policy> policies;
    private final Function<Client, List<Usage>> usages;

    public DefaultRateLimiter(
            Engine engine,
            Callers callers,
            Supplier<Policy> policies,
            Function<Client, List<Usage>> usages,
            CurrentRequest.Finder requests,
            Waiter waiter) {
        this.waiter = waiter;
        this.requests = requests;
        this.engine = engine;
        this.callers = callers;
        this.policies = policies;
        this.usages = usages;
    }

    @Override
    public Decision tryAcquire(String rule, Client client) {
        Policy policy = policies.get();
        Rule found = rule(policy, rule);
        return acquire(policy, found, client, found.cost());
    }

    @Override
    public Decision tryAcquire(String rule, Client client, long cost) {
        if (cost < 0) {
            throw new IllegalArgumentException("A cost cannot be negative");
        }
        Policy policy = policies.get();
        return acquire(policy, rule(policy, rule), client, cost);
    }

    @Override
    public List<Usage> usage(Client client) {
        return usages.apply(client);
    }

    @Override
    public Decision peek(String rule, Client client) {
        Policy policy = policies.get();
        Rule found = rule(policy, rule);
        Call call = new Call(callers, policy, new NamedClient(callers, client, found).reachingRequests());
        return Waiter.join(open(call).peek(call.caller().key(), call.charge(found, found.cost())));
    }

    @Override
    public void pause(String rule, Client client, Duration duration) {
        if (duration.isNegative()) {
            throw new IllegalArgumentException("A pause cannot be negative");
        }
        Policy policy = policies.get();
        Rule found = rule(policy, rule);
        Call call = new Call(callers, policy, new NamedClient(callers, client, found).reachingRequests());
        engine.pauses().pause(call.charge(found, 0), duration);
    }

    @Override
    public void reset(String rule, Client client) {
        Policy policy = policies.get();
        Rule found = rule(policy, rule);
        Call call = new Call(callers, policy, new NamedClient(callers, client, found).reachingRequests());
        RuleCharge charge = call.charge(found, 0);
        engine.reset(charge);
        engine.pauses().lift(List.of(charge));
    }

    @Override
    public void refresh(Client client) {
        callers.refresh(client);
    }

    @Override
    public void resetAll() {
        engine.resetAll();
        callers.forgetCustomers();
    }

    @Override
    @SuppressWarnings({"unchecked", "NullAway"}) // It is what the work returned, or a future in place of its future.
    public <T extends @Nullable Object, E extends Exception> T call(String rule, Client client, Work<T, E> work)
            throws E {
        Policy policy = policies.get();
        Rule found = rule(policy, rule);
        Call call = new Call(callers, policy, new NamedClient(callers, client, found));
        Admission admission = admit(call, call.charge(found, found.cost()));
        Optional.ofNullable(admission.refusal()).ifPresent(Decision::orThrow);
        return (T) BlockingCalls.<E>run(admission, work::run);
    }

    private Decision acquire(Policy policy, Rule rule, Client client, long cost) {
        Call call = new Call(callers, policy, new NamedClient(callers, client, rule));
        RuleCharge charge = call.charge(rule, cost);
        if (cost > 1) {
            engine.observer().estimating(charge);
        }
        Admission admission = admit(call, charge);
        Waiter.join(admission.handOver());
        Decision decision = admission.decision();
        return decision != null ? decision : RuleDecision.unlimited(charge);
    }

    private Admission admit(Call call, RuleCharge charge) {
        Admission admission = open(call);
        if (charge.rule().sharesAllowance()) {
            admission.within(BlockingCalls.enclosing(requests.find()));
        }
        if (admission.mayBeBanned()) {
            Waiter.join(admission.refuseIfBanned(call.caller().key(), null));
        }
        Waiter.join(admission.admit(List.of(charge)));
        if (admission.refusal() != null) {
            Optional.ofNullable(BlockingCalls.enclosing(requests.find())).ifPresent(Admission::noteRefusal);
        }
        return admission;
    }

    private Admission open(Call call) {
        return new Admission(engine, call.policy(), waiter, () -> Origin.of(call.knownKeys()));
    }

    private static Rule rule(Policy policy, String name) {
        Rule rule = policy.rules().rule(name);
        if (rule == null) {
            throw new IllegalArgumentException("There is no rate limit rule '" + Setting.printable(name)
                    + "'. Define it under ratelimit.rules, with programmatic: true.");
        }
        return rule;
    }
}
