package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.actuate.FleetViews.Named;
import dev.ratelimit.internal.actuate.FleetViews.Refused;
import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.caller.Caller;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.caller.ClientOptions;
import dev.ratelimit.internal.caller.Conditions;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.fleet.Refusal;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.Networks;
import dev.ratelimit.internal.live.Kind;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.model.PlanLimits;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreException;
import java.time.Clock;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Callers as an operator reads them. Ids are masked, and come with a handle that the other calls accept. */
record ClientViews(
        LivePolicy policies,
        Callers callers,
        ClientBuckets buckets,
        FleetViews fleet,
        Settings.AddressSettings addresses,
        Clock clock) {

    private static final int MOST_OTHERS = 10;

    record Overview(
            List<Banned> bans,
            List<Assigned> assignments,
            List<Refused> mostRefused,
            FleetViews.Coverage fleet,
            @Nullable List<Refused> fleetMostRefused)
            implements View {}

    /** What could be said although the store failed. */
    record Unavailable(
            String error,
            FleetViews.Coverage fleet,
            @Nullable List<ClientView.RefusalView> recentRefusals) implements View {}

    /** A CIDR block has no handle. */
    record Banned(String client, @Nullable String handle, String bannedUntil) implements View {}

    record Assigned(
            String client,
            String handle,
            String plan,
            @Nullable Map<String, Temporary> temporary) implements View {}

    /** With a rule, the most refused are that rule's. */
    Overview overview(@Nullable Rule only) {
        Policy policy = policies.get();
        List<Banned> bans = new ArrayList<>();
        policy.bans()
                .forEach((key, ban) ->
                        until(ban).ifPresent(until -> bans.add(new Banned(ban.label(), key.handle(), until))));
        policy.networkBans()
                .all()
                .forEach((block, until) -> bans.add(new Banned(block.toString(), null, Api.time(until))));
        List<Assigned> assignments = new ArrayList<>();
        policy.assignments()
                .forEach((key, it) ->
                        assignments.add(new Assigned(it.label(), key.handle(), it.plan(), temporary(key))));
        FleetViews.Rows<Refused> all = fleet.mostRefused(policy.rules(), only);
        return new Overview(bans, assignments, fleet.mostRefusedHere(policy.rules(), only), all.coverage(), all.rows());
    }

    /** The target's plan and ban. Asks no store. */
    ClientView standing(Target target) {
        return standing(target, new Call(callers, policies.get(), target).caller(), null, null);
    }

    /** Its standing, what it has left and its recent refusals. Spends nothing and creates no bucket. */
    ClientView detail(Target target, List<Rule> rules) {
        return detail(target, rules, fleet.refusals(target.digest()));
    }

    boolean isKnown(Target target, List<Rule> rules) {
        return Objects.requireNonNull(detail(target, rules).details()).known();
    }

    /** As {@link #detail}. Refusals matter most in an outage, so that reply has them too. */
    View withRefusals(Target target, List<Rule> rules) {
        FleetViews.Rows<Refusal> refusals = fleet.refusals(target.digest());
        try {
            return detail(target, rules, refusals);
        } catch (StoreException e) {
            return new Unavailable(Api.explain(e), refusals.coverage(), views(refusals, any -> null));
        }
    }

    /** What is known of a handle's key. */
    String label(Digest key) {
        String handle = key.handle();
        return listed().filter(it -> it.handle().equals(handle))
                .map(Named::client)
                .findFirst()
                .or(() -> Stream.ofNullable(fleet.refusals(key).rows())
                        .flatMap(List::stream)
                        .filter(refusal -> key.equals(refusal.cause().key()))
                        .map(refusal -> refusal.sender().label())
                        .findFirst())
                .orElse("***");
    }

    private ClientView detail(Target target, List<Rule> rules, FleetViews.Rows<Refusal> recent) {
        Policy policy = policies.get();
        List<Refusal> refusals = Objects.requireNonNullElse(recent.rows(), List.of());
        // An address's or an account's refusals include those of every client there, under keys that are not its own.
        List<Refusal> own = refusals.stream()
                .filter(it -> target.digest().equals(it.cause().key())
                        || target.digest().handle().equals(it.sender().id()))
                .toList();
        Refusal.Sender last = target.lastSeenIn(refusals);
        Call call = new Call(callers, policy, target.as(last));
        List<RuleCharge> charges =
                rules.stream().map(rule -> call.charge(rule, rule.cost())).toList();
        Map<Refusal, RuleCharge> again = again(target, own, policy);
        Map<Charge, Reading> readings = buckets.inspect(Stream.concat(charges.stream(), again.values().stream())
                .flatMap(ClientViews::nextRequest)
                .distinct()
                .toList());
        Map<String, ClientView.Left> left = new LinkedHashMap<>();
        charges.forEach(charge -> left.put(charge.rule().name(), left(charge, readings, policy)));
        boolean known = target.address() != null
                || target.named().isShared()
                || isListed(call.caller(), policy)
                || call.caller().certainty().isUnknown()
                || policy.bans().containsKey(target.digest())
                || !refusals.isEmpty()
                || charges.stream()
                        .anyMatch(charge -> charge.key().digest().equals(target.digest()) && pauseMillis(charge) > 0)
                || buckets.anySpent(target.digest(), charges, readings);
        return standing(
                target,
                call.caller(),
                last,
                new ClientView.Details(
                        known,
                        known ? List.of() : similar(target),
                        left,
                        rules.stream()
                                .filter(rule -> !Conditions.mayHoldForCaller(call, rule))
                                .map(Rule::name)
                                .toList(),
                        otherBans(target, own),
                        recent.coverage(),
                        views(
                                recent,
                                refusal -> again.containsKey(refusal)
                                        ? left(again.get(refusal), readings, policy)
                                        : null)));
    }

    private ClientView standing(
            Target target, Caller caller, Refusal.@Nullable Sender last, ClientView.@Nullable Details details) {
        Policy policy = policies.get();
        Policy.Ban own = policy.bans().get(target.digest());
        Optional<Map.Entry<Networks.Block, Long>> block = Optional.ofNullable(target.address())
                .filter(address -> !addresses.exempt().contains(address))
                .flatMap(policy::networkBan)
                .filter(ban -> own == null || ban.getValue() > own.untilMillis());
        Key account = caller.asAccount().key();
        ClientView ofAccount = null;
        if (caller.account() != null && !account.digest().equals(target.digest())) {
            String label =
                    last != null && last.account().equals(account.digest().handle())
                            ? last.accountLabel()
                            : account.toString();
            ofAccount = standing(Target.ofHandle(account.digest(), label, callers));
        }
        return new ClientView(
                target.label(),
                target.digest().handle(),
                caller.plan().name(),
                isListed(caller, policy) || target.address() != null ? null : planSource(target, caller, last),
                temporary(target.digest()),
                block.map(ban -> Api.time(ban.getValue())).or(() -> until(own)).orElse(null),
                block.map(ban -> ban.getKey().toString()).orElse(null),
                (target.address() != null && addresses.blocked().contains(target.address())) ? true : null,
                ofAccount,
                details);
    }

    private boolean isListed(Caller caller, Policy policy) {
        return caller.customer() != null
                || callers.options().members().containsKey(caller.key().digest())
                || policy.assignments().containsKey(caller.key().digest())
                || policy.assignments().containsKey(caller.asAccount().key().digest());
    }

    /** For a caller who is on no list. Null if that leaves the default plan. */
    private @Nullable String planSource(Target target, Caller caller, Refusal.@Nullable Sender last) {
        ClientOptions options = callers.options();
        boolean offered = options.hasResolver() || options.planFrom() != null;
        if (caller.certainty().isUnknown()) {
            return "unknown";
        } else if (options.onlyListed() && target.isId() && (last == null || !last.vouched())) {
            return "unlisted";
        } else if (last == null) {
            return offered ? "unknown" : null;
        }
        return offered || !last.plans().isEmpty() ? "refusal" : null;
    }

    /** What the last refused call under each rule and key would owe now. */
    private Map<Refusal, RuleCharge> again(Target target, List<Refusal> refusals, Policy policy) {
        Map<Refusal, RuleCharge> charges = new HashMap<>();
        Set<List<Object>> seen = new HashSet<>();
        for (Refusal refusal : refusals) {
            Rule rule = policy.rules().rule(refusal.cause().rule());
            Digest key = refusal.cause().key();
            if (rule != null && key != null && seen.size() < MOST_OTHERS && seen.add(List.of(rule.id(), key))) {
                Call call = new Call(callers, policy, target.asRefused(key, refusal.sender(), callers));
                RuleCharge charge = refusal.cause().plan().isEmpty()
                        ? call.chargeWithoutPlan(rule, refusal.cost(), part -> null)
                        : call.charge(rule, refusal.cost());
                if (charge.key().digest().equals(key) && Conditions.mayHoldForCaller(call, rule)) {
                    charges.put(refusal, charge);
                }
            }
        }
        return charges;
    }

    /** The keys that a ban has refused them under, and their last address. */
    private List<ClientView> otherBans(Target target, List<Refusal> refusals) {
        Stream<Target> keys = refusals.stream()
                .filter(refusal -> refusal.cause().rule().isEmpty())
                .flatMap(it -> Stream.ofNullable(it.cause().key())
                        .map(key -> Target.ofHandle(key, it.sender().label(), callers)));
        Stream<Target> address = refusals.stream()
                .limit(1)
                .filter(last -> last.sender().id().equals(target.digest().handle()))
                .flatMap(last -> Target.ofAddress(last.sender().address(), callers).stream());
        return Stream.concat(address, keys)
                .filter(other -> !other.digest().equals(target.digest()) && !other.isAccount())
                .distinct()
                .limit(MOST_OTHERS)
                .map(this::standing)
                .filter(other -> other.bannedUntil() != null || other.blocked() != null)
                .toList();
    }

    /** By a masked id or the start of a handle, as the dashboard prints them, or by how the id itself would be masked. */
    private List<Named> similar(Target target) {
        String text = Objects.requireNonNullElse(target.id(), target.label()).strip();
        String start = text.substring(text.lastIndexOf(' ') + 1);
        String mask = text.endsWith("***") || text.equals(Key.SHARED.toString()) ? text : target.label();
        return listed().filter(it -> start.startsWith("h_")
                        ? it.handle().startsWith(start)
                        : (" + " + it.client() + " + ").contains(" + " + mask + " + "))
                .distinct()
                .limit(MOST_OTHERS)
                .toList();
    }

    private Stream<Named> listed() {
        Policy policy = policies.get();
        return Stream.of(
                        policy.bans().entrySet().stream()
                                .map(it -> new Named(
                                        it.getValue().label(), it.getKey().handle())),
                        policy.assignments().entrySet().stream()
                                .map(it -> new Named(
                                        it.getValue().label(), it.getKey().handle())),
                        fleet.listed())
                .reduce(Stream.empty(), Stream::concat);
    }

    private ClientView.Left left(RuleCharge charge, Map<Charge, Reading> readings, Policy policy) {
        return ClientView.Left.of(
                charge.limits().stated(),
                nextRequest(charge).map(readings::get).toList(),
                charge.cost() > charge.limits().capacity(),
                policy.holdsBans(charge.rule())
                        ? policy.bannedMillis(charge.key().digest(), charge.rule(), null, clock)
                        : 0,
                pauseMillis(charge));
    }

    private long pauseMillis(RuleCharge charge) {
        return Math.max(0, buckets.pauses().endMillis(charge) - clock.millis());
    }

    private static @Nullable List<ClientView.RefusalView> views(
            FleetViews.Rows<Refusal> refusals, Function<Refusal, ClientView.@Nullable Left> now) {
        List<Refusal> rows = refusals.rows();
        return rows == null
                ? null
                : rows.stream()
                        .map(row -> ClientView.RefusalView.of(row, now.apply(row)))
                        .toList();
    }

    private @Nullable Map<String, Temporary> temporary(Digest client) {
        return Temporary.in(policies.layers(Kind.ASSIGNMENT, client.handle()), Map.of());
    }

    /** What one more request would ask of each bucket, so that the wait shown is the wait for that request. */
    private static Stream<Charge> nextRequest(RuleCharge charge) {
        PlanLimits limits = charge.limits();
        return limits.buckets().stream()
                .map(spec -> new Charge(
                        charge.key().digest(),
                        spec,
                        spec.holdsPermits() ? 1 : Math.max(1, Math.min(charge.cost(), limits.capacity()))));
    }

    /** Empty if there is no ban, or it has ended. */
    private Optional<String> until(Policy.@Nullable Ban ban) {
        return ban != null && ban.untilMillis() > clock.millis()
                ? Optional.of(Api.time(ban.untilMillis()))
                : Optional.empty();
    }
}
