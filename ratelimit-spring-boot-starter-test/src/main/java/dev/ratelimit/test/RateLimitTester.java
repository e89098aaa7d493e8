package dev.ratelimit.test;

import dev.ratelimit.Client;
import dev.ratelimit.internal.backend.Stores;
import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.caller.CallSource;
import dev.ratelimit.internal.caller.CallSource.Credentials;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.caller.NamedClient;
import dev.ratelimit.internal.key.Address;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.ChargeKind;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Puts the limiter into the state that a test needs. Inject it into a test that has {@link AutoConfigureRateLimit}. */
public final class RateLimitTester {

    private final TestTime time;
    private final LivePolicy policies;
    private final Callers callers;
    private final Buckets buckets;

    RateLimitTester(TestTime time, LivePolicy policies, Callers callers, Stores stores) {
        this.time = time;
        this.policies = policies;
        this.callers = callers;
        buckets = stores.buckets();
    }

    /**
     * Moves the limiter's clock on: tokens come back, months renew, and bans, pauses, temporary changes and the lookup's
     * answers expire. A call that waits under {@code max-wait} does so in real time, and is not woken by this.
     *
     * @throws IllegalArgumentException if the duration is negative
     */
    public void advance(Duration duration) {
        if (duration.isNegative()) {
            throw new IllegalArgumentException("The clock cannot be moved back");
        }
        time.advance(duration);
    }

    /**
     * Spends all that the client has left under every limit of the rule: rates, months and permits. The permits stay
     * taken until the test ends, or {@link dev.ratelimit.RateLimiter#reset}.
     *
     * <p>The client is named as for {@link dev.ratelimit.RateLimiter#tryAcquire(String, Client)}, with the plan if only a request would
     * reveal it. An address also stands for the anonymous caller there; MockMvc's is {@code 127.0.0.1}. Under
     * {@code key: account}, name a client whom the lookup puts in the account, or the account itself, with its plan unless one of its clients has called.
     *
     * @throws IllegalArgumentException if there is no such rule, or it does not limit this client
     * @throws IllegalStateException if the lookup fails, so that the client's limits are not known
     */
    public void exhaust(String rule, Client client) {
        Policy policy = policies.get();
        Rule found = policy.rules().rule(rule);
        if (found == null) {
            throw new IllegalArgumentException("There is no rate limit rule '" + rule + "'. The rules are "
                    + policy.rules().rules().stream().map(Rule::name).sorted().toList() + ".");
        }
        List<RuleCharge> charges = meanings(client, found).stream()
                .map(source -> new Call(callers, policy, source).charge(found, 0))
                .toList();
        if (charges.get(0).doubt() instanceof RuleCharge.Doubt.Unknown) {
            throw new IllegalStateException(
                    "The client's limits are not known: the SubscriptionLookup threw, or named no plan that exists.");
        } else if (charges.stream()
                .allMatch(charge -> charge.limits().capacity() > 0
                        && charge.limits().buckets().isEmpty())) {
            throw new IllegalArgumentException(
                    "Rule '" + rule + "' does not limit this client, so there is nothing to exhaust.");
        }
        for (RuleCharge charge : charges) {
            charge.limits().buckets().stream()
                    .flatMap(spec -> Stream.concat(Stream.of(spec), Stream.ofNullable(spec.strikes())))
                    .forEach(spec -> empty(charge.key().digest(), spec));
        }
    }

    /** The named client first, and then the callers whom only a request could name otherwise. */
    private List<CallSource> meanings(Client client, Rule rule) {
        CallSource named = new NamedClient(callers, client, rule).reachingRequests();
        List<CallSource> all = new ArrayList<>(List.of(named));
        Address address = Address.parse(client.id());
        if (address != null) {
            all.add(new Request(new Credentials(null, List.of(), false), address));
        }
        if (rule.key().equals(List.of(KeyPart.ACCOUNT))) {
            // As an operator asks about an account, so that it has the plan of a member whom the lookup has named.
            Key account = Callers.accountKey(List.of(client.id()));
            all.add(new Request(new Credentials(account, named.credentials().plans(), true, account), null));
        }
        return all;
    }

    private void empty(Digest owner, BucketSpec spec) {
        long left = buckets.await(Operation.PEEK, List.of(new Charge(owner, spec, 0)))
                .get(0)
                .balance();
        while (left > 0) {
            Charge charge = ChargeKind.of(spec).ask(owner, spec, left, spec.maxWaitMillis());
            buckets.await(Operation.ADJUST, List.of(charge));
            left -= charge.tokens();
        }
    }

    private record Request(
            Credentials credentials, @Nullable Address address) implements CallSource {

        @Override
        public @Nullable String read(KeyPart part, Rule rule) {
            return null;
        }
    }
}
