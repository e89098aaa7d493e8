package dev.ratelimit.internal.overload;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.caller.Caller;
import dev.ratelimit.internal.caller.ClientOptions;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.Plan;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Ranks callers by what this instance already knows of them, without asking a store or the lookup. */
public final class Standings {

    private static final int MOST_REMEMBERED = 10_000;
    private static final int LAST = 100_000;

    private final ClientOptions clients;
    private final List<String> order;
    private final KeyValue salt = KeyValue.id(UUID.randomUUID().toString());
    private final Cache<Digest, Standing> signedIn = cache(Duration.ofMinutes(1));
    private final Cache<Digest, Boolean> inventors = cache(Duration.ofSeconds(10));

    /** {@code order} has the ids of the plans that go first. The rest follow, the most generous first. */
    public Standings(ClientOptions clients, List<String> order) {
        this.clients = clients;
        this.order = order;
    }

    public Standing of(Call call) {
        Caller caller = call.glance();
        Key address = call.address();
        Plan plan = caller.plan();
        if (caller.certainty().isUnknown() && !caller.vouched() && inventors.getIfPresent(address.digest()) == null) {
            // Otherwise a customer who is new to this instance would never get as far as the lookup.
            return standing(rank(call, clients.defaultPlan()), "unknown", plan, caller.presented(), address);
        }
        String unearned = caller.client() == null ? clients.anonymousPlan() : clients.defaultPlan();
        boolean listed = order.contains(plan.id()) && !plan.name().equals(clients.defaultPlan());
        return !caller.vouched() && plan.name().equals(unearned) && !listed
                ? standing(LAST, caller.client() == null ? "anonymous" : plan.name(), plan, caller.key(), address)
                : standing(
                        rank(call, plan.name()),
                        plan.name(),
                        plan,
                        caller.key(),
                        caller.vouched() ? caller.asAccount().key() : address);
    }

    /** For a request that cannot be let as far as sign-in. */
    public Standing ofStranger(Call call) {
        Key address = call.address();
        return new Standing(LAST, "unknown", "", address.toString(), address.digest(), address.digest());
    }

    /** Has the lookup asked about a caller who is being served, so that their plan is known when it matters. */
    @SuppressWarnings("FutureReturnValueIgnored")
    public void lookUp(Call call) {
        Digest address = call.address().digest();
        call.lookUp().thenAccept(invented -> {
            if (invented) {
                inventors.put(address, true);
            }
        });
    }

    /** The standing of whoever last signed in with these credentials, of which only a salted digest is kept. */
    public @Nullable Standing recall(String credentials) {
        return signedIn.getIfPresent(digest(credentials));
    }

    public void remember(String credentials, Standing standing) {
        if (standing.rank() != LAST && !standing.group().equals("unknown")) {
            signedIn.put(digest(credentials), standing);
        }
    }

    private int rank(Call call, String name) {
        Plan plan = call.policy().rules().plan(name);
        if (plan == null) {
            return LAST;
        } else if (order.contains(plan.id())) {
            return order.indexOf(plan.id());
        } else if (clients.exemptPlans().contains(plan.id())) {
            return -1;
        }
        return order.size()
                + (int) call.policy().rules().plans().stream()
                        .filter(other -> other.limits().rate() > plan.limits().rate())
                        .count();
    }

    private static Standing standing(int rank, String group, Plan plan, Key caller, Key sponsor) {
        return new Standing(rank, group, plan.name(), caller.toString(), caller.digest(), sponsor.digest());
    }

    private Digest digest(String credentials) {
        return Key.of(List.of(salt, KeyValue.id(credentials))).digest();
    }

    private static <T> Cache<Digest, T> cache(Duration life) {
        return Caffeine.newBuilder()
                .maximumSize(MOST_REMEMBERED)
                .expireAfterWrite(life)
                .executor(Runnable::run)
                .build();
    }
}
