package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.actuate.FleetViews.Refused;
import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.caller.Caller;
import dev.ratelimit.internal.caller.Callers;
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
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Callers as an operator reads them. Ids are masked, and come with a handle that the other calls accept. */
final class ClientViews {

    private final LivePolicy policies;
    private final Callers callers;
    private final ClientBuckets buckets;

    private final FleetViews fleet;
    private final Clock clock;

    record Overview(
            List<Banned> bans,
            List<Assigned> assignments,
            List<Refused> mostRefused,
            FleetViews.Coverage fleet,
            @Nullable List<Refused> fleetMostRefused)
            implements View {}

    record Unavailable(
            String error,
            FleetViews.Coverage fleet,
            @Nullable List<FleetViews.RefusalView> recentRefusals) implements Replies.Partial {}

    /** A CIDR block has no handle. */
    record Banned(String client, @Nullable String handle, String bannedUntil) implements View {}

    record Assigned(
            String client,
            String handle,
            String plan,
            @Nullable Map<String, Temporary> temporary) implements View {}

    ClientViews(LivePolicy policies, Callers callers, ClientBuckets buckets, FleetViews fleet, Clock clock) {

        this.policies = policies;
        this.callers = callers;
        this.buckets = buckets;

        this.fleet = fleet;
        this.clock = clock;
    }

    /** With a rule, the most refused are that rule's. */
    Overview overview(@Nullable Rule only) {
        Policy policy = policies.get();
        List<Banned> bans = new ArrayList<>();
        policy.bans()
                .forEach((key, ban) ->
                        until(ban).ifPresent(until -> bans.add(new Banned(ban.label(), key.handle(), until))));
        policy.networkBans()
                .all()
                .forEach((block, until) -> bans.add(new Banned(
                        block.toString(), null, Instant.ofEpochMilli(until).toString())));
        List<Assigned> assignments = new ArrayList<>();
        policy.assignments()
                .forEach((key, it) ->
                        assignments.add(new Assigned(it.label(), key.handle(), it.plan(), temporary(key))));
        FleetViews.Rows<Refused> all = fleet.mostRefused(policy.rules(), only);
        return new Overview(bans, assignments, fleet.mostRefusedHere(policy.rules(), only), all.coverage(), all.rows());
    }

    /** The target's plan and ban. Asks no store. */
    ClientView standing(Target target) {
        Policy policy = policies.get();
        Policy.Ban own = policy.bans().get(target.digest());
        Optional<Map.Entry<Networks.Block, Long>> block = Optional.ofNullable(target.address())
                .flatMap(policy::networkBan)
                .filter(ban -> own == null || ban.getValue() > own.untilMillis());
        Caller caller = new Call(callers, policy, target).caller();
        Key account = caller.asAccount().key();
        boolean isMember = caller.account() != null && !account.digest().equals(target.digest());
        return new ClientView(
                target.label(),
                target.digest().handle(),
                caller.plan().name(),
                temporary(target.digest()),
                block.map(ban -> Instant.ofEpochMilli(ban.getValue()).toString())
                        .or(() -> until(own))
                        .orElse(null),
                block.map(ban -> ban.getKey().toString()).orElse(null),
                isMember ? standing(Target.ofAccount(account)) : null,
                null,
                null,
                null,
                null);
    }

    /** Its standing and what it has left. Spends nothing and creates no bucket. */
    ClientView detail(Target target, List<Rule> rules) {
        Call call = new Call(callers, policies.get(), target);
        List<RuleCharge> charges =
                rules.stream().map(rule -> call.charge(rule, rule.cost())).toList();
        Map<Charge, Reading> readings = buckets.inspect(
                charges.stream().flatMap(ClientViews::nextRequest).toList());
        Map<String, ClientView.Left> left = new LinkedHashMap<>();
        charges.forEach(charge -> left.put(
                charge.rule().name(),
                ClientView.Left.of(
                        charge.limits().stated(),
                        nextRequest(charge).map(readings::get).toList())));
        return standing(target).withRules(left);
    }

    /** As {@link #detail}, with its recent refusals. Those matter most in an outage, so that reply has them too. */
    View withRefusals(Target target, List<Rule> rules) {
        FleetViews.Rows<FleetViews.RefusalView> refusals = fleet.refusals(target.digest());
        try {
            return detail(target, rules).with(refusals);
        } catch (StoreException e) {
            return new Unavailable(Replies.explain(e), refusals.coverage(), refusals.rows());
        }
    }

    /** What is known of a handle's key. */
    String label(Digest key) {
        Policy policy = policies.get();
        return Optional.ofNullable(policy.bans().get(key))
                .map(Policy.Ban::label)
                .or(() -> Optional.ofNullable(policy.assignments().get(key)).map(Policy.Assignment::label))
                .or(() -> fleet.label(key))
                .orElse("***");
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
                ? Optional.of(Instant.ofEpochMilli(ban.untilMillis()).toString())
                : Optional.empty();
    }
}
