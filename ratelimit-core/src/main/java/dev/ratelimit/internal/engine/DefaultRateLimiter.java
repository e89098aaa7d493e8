package dev.ratelimit.internal.engine;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Reservation;
import dev.ratelimit.Usage;
import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.caller.Conditions;
import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.caller.NamedClient;
import dev.ratelimit.internal.model.Condition;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.PlanLimits;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.support.Waiter;
import dev.ratelimit.internal.text.Setting;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The {@link RateLimiter} bean: each call is an admission of its own, under the rules that it names. */
public final class DefaultRateLimiter implements RateLimiter {

    private final Engine engine;
    private final Callers callers;
    private final Identity identity;
    private final Waiter waiter;
    private final CurrentRequest.Finder requests;
    private final Supplier<Policy> policies;
    private final Function<Client, List<Usage>> usages;

    private record Admitted(Admission admission, RuleCharge first) {}

    public DefaultRateLimiter(
            Engine engine,
            Callers callers,
            Identity identity,
            Supplier<Policy> policies,
            Function<Client, List<Usage>> usages,
            CurrentRequest.Finder requests,
            Waiter waiter) {
        this.waiter = waiter;
        this.requests = requests;
        this.engine = engine;
        this.callers = callers;
        this.identity = identity;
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
        Policy policy = policies.get();
        return acquire(policy, rule(policy, rule), client, checked(cost));
    }

    @Override
    public Reservation reserve(Client client, long estimate, String... rules) {
        return Waiter.join(reserve(client, estimate, List.of(rules), waiter));
    }

    /** As {@link #reserve(Client, long, String...)}, with the waiting left to this waiter. */
    public CompletableFuture<Reservation> reserve(Client client, long estimate, List<String> rules, Waiter waits) {
        if (estimate < 0 || rules.isEmpty()) {
            throw new IllegalArgumentException("A reservation needs a rule, and an estimate that is not negative");
        }
        CurrentRequest request = requests.find();
        // Zero would be free, and let a caller in debt go on for ever.
        return admit(
                        client,
                        rules,
                        (call, rule) -> call.charge(rule, Math.max(1, estimate)).withinCapacity(),
                        true,
                        waits)
                .thenApply(admitted -> {
                    Decision refusal = admitted.admission.refusal();
                    if (refusal != null) {
                        throw request != null ? request.exception(refusal) : new RateLimitExceededException(refusal);
                    }
                    Reservation reservation = new Reservation(
                            new Settlement(engine, admitted.admission, request == null ? null : request.enclosing()));
                    if (request != null) {
                        request.updateHeaders();
                    }
                    return reservation;
                });
    }

    /** As {@link #tryAcquire}, with the waiting left to this waiter. */
    public CompletableFuture<Decision> acquire(String rule, Client client, ToLongFunction<Rule> cost, Waiter waits) {
        return admit(
                        client,
                        List.of(rule),
                        (call, found) -> call.charge(found, checked(cost.applyAsLong(found))),
                        true,
                        waits)
                .thenCompose(admitted -> admitted.admission
                        .handOver()
                        .thenApply(over -> Objects.requireNonNullElseGet(
                                admitted.admission.decision(), () -> RuleDecision.unlimited(admitted.first))));
    }

    /** The admission of some work under the rule, which is the caller's to end. */
    public CompletableFuture<Admission> admit(String rule, Client client, Waiter waits) {
        return admit(client, List.of(rule), (call, found) -> call.charge(found, found.cost()), false, waits)
                .thenApply(Admitted::admission);
    }

    /** This limiter for code that has its request and user in hand, and no thread that would know them. */
    public DefaultRateLimiter in(@Nullable CurrentRequest request, Identity user) {
        return new DefaultRateLimiter(engine, callers, user, policies, usages, () -> request, waiter);
    }

    public @Nullable CurrentRequest currentRequest() {
        return requests.find();
    }

    /** The named rules, if a call under them looks at the current request's caller or user. Otherwise null. */
    public @Nullable List<Rule> askingForCaller(List<String> names) {
        Policy policy = policies.get();
        List<Rule> rules = names.stream().map(name -> rule(policy, name)).toList();
        return callers.options().accountFrom() != null
                        || rules.stream().anyMatch(rule -> !rule.condition().isNone())
                ? rules
                : null;
    }

    @Override
    public Optional<Client> currentClient() {
        return Optional.ofNullable(requests.find())
                .map(request -> request.call().caller().client())
                .map(this::linked);
    }

    @Override
    public List<Usage> usage(Client client) {
        return usages.apply(linked(client));
    }

    @Override
    public Decision peek(String rule, Client client) {
        Policy policy = policies.get();
        Rule found = rule(policy, rule);
        Call call = new Call(callers, policy, new NamedClient(callers, linked(client), found).reachingRequests());
        RuleCharge charge = call.charge(found, found.cost());
        return Waiter.join(open(call, waiter)
                .peek(call.bannable(), due(call, charge).isEmpty() ? charge.with(PlanLimits.UNLIMITED, null) : charge));
    }

    @Override
    public void pause(String rule, Client client, Duration duration) {
        if (duration.isNegative()) {
            throw new IllegalArgumentException("A pause cannot be negative");
        }
        Policy policy = policies.get();
        Rule found = rule(policy, rule);
        Call call = new Call(callers, policy, new NamedClient(callers, linked(client), found).reachingRequests());
        engine.pauses().pause(call.charge(found, 0), duration);
    }

    @Override
    public void reset(String rule, Client client) {
        Policy policy = policies.get();
        Rule found = rule(policy, rule);
        Call call = new Call(callers, policy, new NamedClient(callers, linked(client), found).reachingRequests());
        RuleCharge charge = call.charge(found, 0);
        engine.reset(charge);
        engine.pauses().lift(List.of(charge));
    }

    @Override
    public void refresh(Client client) {
        callers.refresh(client);
    }

    @Override
    public void refreshAccount(String id) {
        callers.refreshAccount(id);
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
        Admission admission = Waiter.join(admit(rule, client, waiter));
        Optional.ofNullable(admission.refusal()).ifPresent(Decision::orThrow);
        return (T) BlockingCalls.<E>run(admission, work::run);
    }

    private Decision acquire(Policy policy, Rule rule, Client client, long cost) {
        Call call = new Call(callers, policy, new NamedClient(callers, linked(client), rule));
        RuleCharge charge = call.charge(rule, cost);
        Admission admission = open(call, waiter);
        Waiter.join(admit(admission, List.of(call), List.of(charge), true));
        Waiter.join(admission.handOver());
        Decision decision = admission.decision();
        return decision != null ? decision : RuleDecision.unlimited(charge);
    }

    /** There is a call for each charge, since what an id stands for depends on the rule's key. */
    private CompletableFuture<Admitted> admit(
            Client client,
            List<String> names,
            BiFunction<Call, Rule, RuleCharge> owed,
            boolean estimated,
            Waiter waits) {
        Policy policy = policies.get();
        List<Rule> rules =
                names.stream().map(name -> rule(policy, name)).distinct().toList();
        List<Call> calls = rules.stream()
                .map(rule -> new Call(callers, policy, new NamedClient(callers, linked(client), rule)))
                .toList();
        CompletableFuture<?> identified = Waiter.DONE;
        for (Call call : calls) {
            identified = identified.thenCompose(earlier -> call.identify(waits));
        }
        return identified.thenCompose(all -> {
            List<RuleCharge> charges = IntStream.range(0, rules.size())
                    .mapToObj(i -> owed.apply(calls.get(i), rules.get(i)))
                    .toList();
            Admission admission = open(calls.get(0), waits);
            return admit(admission, calls, charges, estimated)
                    .thenApply(decided -> new Admitted(admission, charges.get(0)));
        });
    }

    private CompletableFuture<?> admit(
            Admission admission, List<Call> calls, List<RuleCharge> charges, boolean estimated) {
        for (int i = 0; i < charges.size(); i++) {
            if (estimated && charges.get(i).cost() > 1) {
                engine.observer().estimating(charges.get(i));
            }
            if (charges.get(i).rule().sharesAllowance()) {
                admission.within(BlockingCalls.enclosing(requests.find()));
            }
            if (admission.mayBeBanned()) {
                // With nothing to refund yet, this has nothing to wait for.
                Waiter.join(admission.refuseIfBanned(calls.get(i).bannable(), null));
            }
        }
        CompletableFuture<?> decided = admission.admit(due(calls, charges));
        return decided.isDone() && admission.refusal() == null
                ? decided
                : decided.thenRun(() -> {
                    if (admission.refusal() != null) {
                        Optional.ofNullable(BlockingCalls.enclosing(requests.find()))
                                .ifPresent(Admission::noteRefusal);
                        if (estimated) {
                            charges.forEach(engine.observer()::notTaken);
                        }
                    }
                });
    }

    private static long checked(long cost) {
        if (cost < 0) {
            throw new IllegalArgumentException("A cost cannot be negative");
        }
        return cost;
    }

    private List<RuleCharge> due(List<Call> calls, List<RuleCharge> charges) {
        for (int i = 0; i < charges.size(); i++) {
            if (!charges.get(i).rule().condition().isNone()) {
                return IntStream.range(0, charges.size())
                        .boxed()
                        .flatMap(each -> due(calls.get(each), charges.get(each)).stream())
                        .toList();
            }
        }
        return charges;
    }

    /** The charge, unless its rule's condition rules out the named client or this thread's request. */
    private List<RuleCharge> due(Call named, RuleCharge charge) {
        Rule rule = charge.rule();
        if (rule.condition().isNone()) {
            return List.of(charge);
        }
        CurrentRequest request = requests.find();
        Call current =
                request != null ? request.call() : new Call(callers, named.policy(), callers.outsideRequest(identity));
        // An address says nothing of who is calling from it.
        Call client = request != null && rule.key().stream().allMatch(KeyPart::isAddress) ? current : named;
        Condition.Truth holds = Conditions.test(client, current, rule);
        return holds == Condition.Truth.NO ? List.of() : List.of(Conditions.qualified(client, charge, holds));
    }

    /** Only their request tells which account {@code client.account-from} puts a client in. */
    private Client linked(Client client) {
        CurrentRequest request = callers.options().accountFrom() == null ? null : requests.find();
        if (request != null) {
            callers.link(client, request.call().caller());
        }
        return client;
    }

    private Admission open(Call call, Waiter waits) {
        return new Admission(engine, call.policy(), waits, () -> Origin.of(call.knownKeys()));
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
