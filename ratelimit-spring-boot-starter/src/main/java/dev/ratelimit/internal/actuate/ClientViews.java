package dev.ratelimit.internal.actuate;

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
import dev.ratelimit.internal.model.Limits;
import dev.ratelimit.internal.model.PlanLimits;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.text.Periods;
import java.time.Clock;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Callers as an operator reads them. Ids are masked. */
record ClientViews(
        LivePolicy policies,
        Callers callers,
        ClientBuckets buckets,
        FleetViews fleet,
        Settings.AddressSettings addresses,
        Clock clock) {

    private static final int MOST_OTHERS = 10;

    /** With a rule, the most refused are that rule's. */
    View overview(@Nullable Rule only) {
        Policy policy = policies.get();
        List<View> bans = new ArrayList<>();
        policy.bans()
                .forEach((key, ban) -> until(ban)
                        .ifPresent(
                                until -> bans.add(View.ofKey(key, ban.label()).with("bannedUntil", until))));
        policy.networkBans()
                .all()
                .forEach((block, until) ->
                        bans.add(View.of("client", block.toString()).with("bannedUntil", Api.time(until))));
        List<View> assignments = new ArrayList<>();
        policy.assignments()
                .forEach((key, it) -> assignments.add(
                        View.ofKey(key, it.label()).with("plan", it.plan()).withAll(temporary(key))));
        return View.of("bans", bans).with("assignments", assignments).withAll(fleet.mostRefused(policy.rules(), only));
    }

    /** The target's plan and ban. Asks no store. */
    View standing(Target target) {
        return standing(target, new Call(callers, policies.get(), target).caller(), null);
    }

    /** Its standing, what it has left and its recent refusals. Spends nothing and creates no bucket. */
    View detail(Target target, List<Rule> rules) {
        return detail(target, rules, fleet.refusals(target.digest()));
    }

    boolean isKnown(Target target, List<Rule> rules) {
        return Objects.equals(detail(target, rules).get("known"), true);
    }

    /** As {@link #detail}. Refusals matter most in an outage, so the reply with its error has them too. */
    View withRefusals(Target target, List<Rule> rules) {
        FleetViews.Found<List<Refusal>> refusals = fleet.refusals(target.digest());
        try {
            return detail(target, rules, refusals);
        } catch (StoreException e) {
            return View.of("error", Api.explain(e)).withAll(refusals(refusals, Map.of()));
        }
    }

    /** What is known of a handle's key. */
    String label(Digest key) {
        return listed().filter(it -> it.getKey().equals(key))
                .map(Map.Entry::getValue)
                .findFirst()
                .or(() -> Stream.ofNullable(fleet.refusals(key).value())
                        .flatMap(List::stream)
                        .filter(refusal -> key.equals(refusal.cause().key()))
                        .map(refusal -> refusal.sender().label())
                        .findFirst())
                .orElse("***");
    }

    private View detail(Target target, List<Rule> rules, FleetViews.Found<List<Refusal>> recent) {
        Policy policy = policies.get();
        List<Refusal> refusals = Objects.requireNonNullElse(recent.value(), List.of());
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
        View left = new View();
        charges.forEach(charge -> left.with(charge.rule().name(), left(charge, readings, policy)));
        Map<Refusal, View> now = new HashMap<>();
        again.forEach((refusal, charge) -> now.put(refusal, left(charge, readings, policy)));
        boolean known = target.address() != null
                || target.named().isShared()
                || isListed(call.caller(), policy)
                || call.caller().certainty().isUnknown()
                || policy.bans().containsKey(target.digest())
                || !refusals.isEmpty()
                || charges.stream()
                        .anyMatch(charge -> charge.key().digest().equals(target.digest()) && pauseMillis(charge) > 0)
                || buckets.anySpent(target.digest(), charges, readings);
        List<String> ruledOut = rules.stream()
                .filter(rule -> !Conditions.mayHoldForCaller(call, rule))
                .map(Rule::name)
                .toList();
        return standing(target, call.caller(), last)
                .with("known", known)
                .with("similar", known ? List.of() : similar(target))
                .with("rules", left)
                .with("ruledOut", ruledOut)
                .with("otherBans", otherBans(target, own))
                .withAll(refusals(recent, now));
    }

    private View standing(Target target, Caller caller, Refusal.@Nullable Sender last) {
        Policy policy = policies.get();
        Policy.Ban own = policy.bans().get(target.digest());
        Optional<Map.Entry<Networks.Block, Long>> block = Optional.ofNullable(target.address())
                .filter(address -> !addresses.exempt().contains(address))
                .flatMap(policy::networkBan)
                .filter(ban -> own == null || ban.getValue() > own.untilMillis());
        Key account = caller.asAccount().key();
        View ofAccount = null;
        if (caller.account() != null && !account.digest().equals(target.digest())) {
            String label =
                    last != null && last.account().equals(account.digest().handle())
                            ? last.accountLabel()
                            : account.toString();
            ofAccount = standing(Target.ofHandle(account.digest(), label, callers));
        }
        boolean certain = isListed(caller, policy) || target.address() != null;
        boolean blocked = target.address() != null && addresses.blocked().contains(target.address());
        Optional<String> until = block.map(ban -> Api.time(ban.getValue())).or(() -> until(own));
        return View.ofKey(target.digest(), target.label())
                .with("plan", caller.plan().name())
                .with("planSource", certain ? null : planSource(target, caller, last))
                .withAll(temporary(target.digest()))
                .with("bannedUntil", until.orElse(null))
                .with("bannedBlock", block.map(ban -> ban.getKey().toString()).orElse(null))
                .withIfTrue("blocked", blocked)
                .with("account", ofAccount);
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
    private List<View> otherBans(Target target, List<Refusal> refusals) {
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
                .filter(other -> other.containsKey("bannedUntil") || other.containsKey("blocked"))
                .toList();
    }

    /**
     * By a masked id or the start of a handle, as the dashboard prints them, or by how the id itself would be masked.
     */
    private List<View> similar(Target target) {
        String text = Objects.requireNonNullElse(target.id(), target.label()).strip();
        String start = text.substring(text.lastIndexOf(' ') + 1);
        String mask = text.endsWith("***") || text.equals(Key.SHARED.toString()) ? text : target.label();
        return listed().filter(it -> start.startsWith("h_")
                        ? it.getKey().handle().startsWith(start)
                        : (" + " + it.getValue() + " + ").contains(" + " + mask + " + "))
                .map(it -> View.ofKey(it.getKey(), it.getValue()))
                .distinct()
                .limit(MOST_OTHERS)
                .toList();
    }

    /** Keys with their labels. */
    private Stream<Map.Entry<Digest, String>> listed() {
        Policy policy = policies.get();
        Stream<Map.Entry<Digest, String>> banned = policy.bans().entrySet().stream()
                .map(it -> Map.entry(it.getKey(), it.getValue().label()));
        Stream<Map.Entry<Digest, String>> assigned = policy.assignments().entrySet().stream()
                .map(it -> Map.entry(it.getKey(), it.getValue().label()));
        return Stream.concat(Stream.concat(banned, assigned), fleet.listed());
    }

    /** What the caller has left under one rule. An unlimited rule has only its limit, and a limit of 0 has no times. */
    private View left(RuleCharge charge, Map<Charge, Reading> all, Policy policy) {
        Limits limits = charge.limits().stated();
        List<Reading> readings = nextRequest(charge).map(all::get).toList();
        long pauseMillis = pauseMillis(charge);
        if (readings.isEmpty()) {
            return View.of("limit", limits.toString())
                    .with("remaining", limits.zero() ? 0 : null)
                    .withIfTrue("paused", pauseMillis > 0)
                    .with("retryAfterSeconds", pauseMillis > 0 && !limits.zero() ? Periods.seconds(pauseMillis) : null);
        }
        long banMillis = policy.holdsBans(charge.rule())
                ? policy.bannedMillis(charge.key().digest(), charge.rule(), null, clock)
                : 0;
        List<View> each = IntStream.range(0, readings.size())
                .mapToObj(at -> left(
                        new Limits(List.of(limits.each().get(at)), false), readings.subList(at, at + 1), false, 0, 0))
                .toList();
        boolean tooCostly = charge.cost() > charge.limits().capacity();
        return left(limits, readings, tooCostly, banMillis, pauseMillis).with("each", each.size() == 1 ? null : each);
    }

    /**
     * Beside the readings, an operator's ban or a pause can hold the key up. Times are rounded up, as in
     * {@code Retry-After}.
     */
    private static View left(
            Limits limits, List<Reading> readings, boolean tooCostly, long banMillis, long pauseMillis) {
        long waitMillis = readings.stream()
                .filter(it -> !it.fits())
                .mapToLong(Reading::waitMillis)
                .reduce(Math.max(banMillis, pauseMillis), Math::max);
        long resetMillis =
                readings.stream().mapToLong(Reading::resetMillis).max().orElseThrow();
        return View.of("limit", limits.toString())
                .with(
                        "remaining",
                        readings.stream().mapToLong(Reading::remaining).min().orElseThrow())
                .with("banned", banMillis > 0 || readings.stream().anyMatch(it -> it.status() == Reading.Status.BANNED))
                .withIfTrue("paused", pauseMillis > 0)
                .withIfTrue("tooCostly", tooCostly)
                .with("retryAfterSeconds", Periods.seconds(waitMillis))
                .with("resetAfterSeconds", Periods.seconds(resetMillis));
    }

    private long pauseMillis(RuleCharge charge) {
        return Math.max(0, buckets.pauses().endMillis(charge) - clock.millis());
    }

    /** {@code now} has what the same request would get at this moment, for the last refusal of each rule and key. */
    private static View refusals(FleetViews.Found<List<Refusal>> recent, Map<Refusal, View> now) {
        return View.of("fleet", recent.coverage())
                .with(
                        "recentRefusals",
                        recent.map(rows -> rows.stream()
                                .map(row -> refusal(row, now.get(row)))
                                .toList()));
    }

    private static View refusal(Refusal refusal, @Nullable View now) {
        Refusal.Cause cause = refusal.cause();
        return View.of("when", Api.time(refusal.lastMillis()))
                .with("since", Api.time(refusal.firstMillis()))
                .withUnlessEmpty("rule", cause.rule())
                .withUnlessEmpty("plan", cause.plan())
                .withUnlessEmpty("limit", cause.limit())
                .with("outcome", cause.outcome())
                .with(
                        "countedAs",
                        cause.key() == null
                                ? null
                                : View.ofKey(cause.key(), refusal.sender().label()))
                .with("cost", refusal.cost() > 1 ? refusal.cost() : null)
                .with("retryAfterSeconds", refusal.retrySeconds() > 0 ? refusal.retrySeconds() : null)
                .with("now", now)
                .withUnlessEmpty("method", cause.method())
                .withUnlessEmpty("route", cause.route())
                .with("instance", cause.instance())
                .with("count", refusal.count());
    }

    private View temporary(Digest client) {
        return EditViews.temporary(policies.layers(Kind.ASSIGNMENT, client.handle()), Map.of());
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
