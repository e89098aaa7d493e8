package dev.ratelimit.internal.caller;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.Client;
import dev.ratelimit.internal.caller.CallSource.Credentials;
import dev.ratelimit.internal.caller.Customers.Certainty;
import dev.ratelimit.internal.caller.Customers.Found;
import dev.ratelimit.internal.key.Address;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.PlanLimits;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.Term;
import dev.ratelimit.internal.support.SparseLog;
import dev.ratelimit.internal.text.Setting;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Works out callers' keys and plans, in one way for requests, annotated methods, the bean and the actuator. */
public final class Callers {

    private static final int MOST_UNKNOWN_PLANS = 20;

    private final ClientOptions options;
    private final Customers customers;
    private final boolean hasCustomers;
    private final SparseLog log = new SparseLog(Callers.class);
    private final AtomicInteger unknownPlans = new AtomicInteger();

    // A Client has no place for its account. By identity, so that it goes with the object to any thread.
    private final Cache<Client, Key> offeredAccounts =
            Caffeine.newBuilder().weakKeys().executor(Runnable::run).build();

    public Callers(ClientOptions options, Customers customers) {
        this.customers = customers;
        hasCustomers = !customers.equals(Customers.NONE);
        this.options = options;
    }

    public ClientOptions options() {
        return options;
    }

    /** A call outside any request, such as a job or a message listener. It has at most a user. */
    public CallSource outsideRequest(Identity identity) {
        return new CallSource() {
            @Override
            public Credentials credentials() {
                return Callers.this.credentials(identity.read(options.key()), identity);
            }

            @Override
            public @Nullable Address address() {
                return null;
            }

            @Override
            public @Nullable String read(KeyPart part, Rule rule) {
                return identity.read(part);
            }

            @Override
            public List<String> values(Term term) {
                return identity.values(term);
            }

            @Override
            public @Nullable String user() {
                return identity.name();
            }
        };
    }

    /** Those of a signed-in user who has this id. */
    public Credentials credentials(@Nullable String id, Identity user) {
        return new Credentials(
                idKey(id), user.plans(options.planFrom()), false, accountKey(user.plans(options.accountFrom())));
    }

    /** Those of a client whom code names. */
    public Credentials credentials(@Nullable Key id, Client client) {
        return new Credentials(
                id,
                client.plan() == null ? List.of() : List.of(client.plan()),
                true,
                options.accountFrom() == null ? null : offeredAccounts.getIfPresent(client));
    }

    /** If the client is this call's own, they stay in the account that it names wherever code names them. */
    public void link(Client client, Caller caller) {
        if (caller.client() != null && caller.client().id().equals(client.id())) {
            offeredAccounts
                    .asMap()
                    .compute(client, (same, old) -> caller.credentials().account());
        }
    }

    /** Null if no account is offered. Of several it takes the first by name, since their order may vary. */
    public static @Nullable Key accountKey(List<String> offered) {
        return offered.isEmpty()
                ? null
                : offered.stream()
                        .filter(id -> !id.isBlank())
                        .min(Comparator.naturalOrder())
                        .map(id -> Key.of(KeyValue.account(id)))
                        .orElse(null);
    }

    /** The key of a client's id; null if there is none. */
    public @Nullable Key idKey(@Nullable String id) {
        return id == null || id.isBlank() ? null : ClientOptions.idKey(options.key(), id, options.ipv6Prefix());
    }

    /** Has the customer's record read again, on every instance. */
    public void refresh(Client client) {
        customers.refresh(Objects.requireNonNull(idKey(client.id())));
    }

    /** Has every customer's record read again, on every instance. */
    public void forgetCustomers() {
        customers.forget();
    }

    /** Has the records of all of an account's clients read again, on every instance. */
    public void refreshAccount(String id) {
        if (id.isBlank()) {
            throw new IllegalArgumentException("An account's id must not be blank");
        }
        customers.refreshAccount(Key.of(KeyValue.account(id)));
    }

    CompletableFuture<Found> find(Key id, @Nullable Key account, Supplier<Key> address) {
        return customers.find(id, account, address);
    }

    Found known(@Nullable Key id) {
        return id == null ? Found.NOBODY : customers.known(id);
    }

    CompletableFuture<Found> renewed(Key id) {
        return customers.renewed(id);
    }

    /** The account's plan is found as the client's is, but only the account's own assignment changes it. */
    Caller identify(Policy policy, Credentials credentials, Supplier<Key> anonymous, Found found) {
        Key id = credentials.id();
        Key named = found.customer() == null ? null : found.customer().account();
        Key account = named != null ? named : credentials.account();
        Plan ofAccount = account == null ? null : assignedPlan(policy, account);
        Plan assigned = id == null ? null : assignedPlan(policy, id);
        Plan member = id == null ? null : memberPlan(policy, id);
        boolean vouched = credentials.vouched()
                || assigned != null
                || member != null
                || found.customer() != null
                || found.certainty() == Certainty.SERVED_BEFORE;
        Plan shared = ofAccount != null ? ofAccount : member;
        Caller own = id != null && (vouched || !options.onlyListed())
                ? client(policy, credentials, found, assigned != null ? assigned : shared, vouched)
                : byAddress(policy, credentials, anonymous.get(), found);
        // An id that is nobody's is believed in nothing, but one that has yet to be looked up may be a colleague's.
        if (account == null
                || (id != null && !id.equals(own.key()) && !found.certainty().isUnknown())) {
            return own;
        }
        Caller terms = assigned != null && !isExempt(assigned) ? client(policy, credentials, found, shared, true) : own;
        return own.in(new Caller(
                account,
                ofAccount != null && !isExempt(own.plan()) ? ofAccount : terms.plan(),
                account,
                own.client(),
                terms.customer() != null ? terms.customer() : renewalOf(account),
                terms.certainty(),
                true,
                credentials,
                null));
    }

    /** The plan is the first of: listed, a customer's, offered, the default. */
    private Caller client(Policy policy, Credentials credentials, Found found, @Nullable Plan listed, boolean vouched) {
        Key id = Objects.requireNonNull(credentials.id());
        Customers.Customer customer = found.customer();
        Plan subscribed = customer == null ? null : policy.rules().plan(customer.plan());
        Plan plan = listed != null ? listed : subscribed;
        boolean unknown = (plan == null && customer != null) || found.certainty() == Certainty.NOT_ASKED;
        plan = plan != null ? plan : offeredPlan(policy, credentials.plans(), options.defaultPlan());
        if (found.certainty() == Certainty.SERVED_BEFORE
                && listed == null
                && plan.limits().zero()) {
            plan = policy.rules().plans().stream()
                    .filter(each -> !each.limits().zero())
                    .min(Comparator.comparingDouble(each -> each.limits().rate()))
                    .orElse(plan);
        }
        if (customer != null && listed != null && !listed.equals(subscribed)) {
            customer = customer.withoutOwnLimits();
        }
        // An operator can name a client by a handle, which hides the id.
        Client client =
                id.values().isEmpty() ? null : Client.of(id.values().get(0).text(), plan.name());
        return new Caller(
                id,
                plan,
                id,
                client,
                customer,
                unknown ? Certainty.UNKNOWN : found.certainty(),
                vouched || isVerified(options.key()),
                credentials,
                null);
    }

    private Caller byAddress(Policy policy, Credentials credentials, Key address, Found found) {
        Key id = credentials.id();
        Plan assigned = assignedPlan(policy, address);
        Plan plan = assigned != null ? assigned : memberPlan(policy, address);
        if (plan == null) {
            plan = offeredPlan(policy, id == null ? credentials.plans() : List.of(), options.anonymousPlan());
        }
        return new Caller(
                address, plan, id == null ? address : id, null, null, found.certainty(), false, credentials, null);
    }

    /** For a client whom the lookup does not know. Going by the calendar, they would begin the account's month afresh. */
    private Customers.@Nullable Customer renewalOf(Key account) {
        Customers.Customer colleague = customers.latestIn(account);
        return colleague == null ? null : colleague.withoutOwnLimits();
    }

    private static boolean isVerified(KeyPart key) {
        return key.source() == KeyPart.Source.PRINCIPAL
                || key.source() == KeyPart.Source.CLAIM
                || key.source() == KeyPart.Source.BEAN;
    }

    PlanLimits limits(Rule rule, Plan plan, Customers.@Nullable Customer customer) {
        // A global rule may stand for a provider's quota, so it stays. On a path or a handler, Admission.waiveIf lifts
        // it.
        if (isExempt(plan) && rule.isWaivable() && !rule.reads(KeyPart.Source.GLOBAL)) {
            return PlanLimits.UNLIMITED;
        }
        return customer == null ? rule.limits(plan) : customer.limits(rule, plan);
    }

    BiFunction<Rule, Plan, PlanLimits> limitsOf(Caller caller) {
        return (rule, plan) -> limits(rule, plan, caller.under(rule).customer());
    }

    boolean isExempt(Plan plan) {
        return !options.exemptPlans().isEmpty() && options.exemptPlans().contains(plan.id());
    }

    /** What a caller is when a resolver fails. */
    Caller unresolved(Policy policy, Key address) {
        return new Caller(
                address,
                Objects.requireNonNull(policy.rules().plan(options.defaultPlan())),
                address,
                null,
                null,
                Certainty.NOT_ASKED,
                false,
                new Credentials(null, List.of(), false),
                null);
    }

    public boolean hasCustomers() {
        return hasCustomers;
    }

    @Nullable
    Key key(KeyPart part, @Nullable String text) {
        return text == null ? null : Keys.of(part, text, options.ipv6Prefix());
    }

    /** The key of a user who lacks a part of one; null if nobody is signed in. */
    @Nullable
    Key standIn(@Nullable String user, KeyPart part, String neededBy) {
        if (user == null || user.isBlank()) {
            return null;
        }
        log.once(
                neededBy + part,
                "A signed-in caller has no {}, which {} counts by. Such callers count as themselves.",
                part,
                neededBy);
        return Key.of(new KeyValue(KeyValue.Kind.USER, user));
    }

    Key addressKey(KeyPart part, @Nullable Address address) {
        return address == null ? Key.SHARED : Keys.of(part, address, options.ipv6Prefix());
    }

    /** The most generous of the offered plans, else the given one. */
    private Plan offeredPlan(Policy policy, List<String> offered, String otherwise) {
        Plan best = null;
        for (int i = 0; i < offered.size(); i++) {
            Plan plan = policy.rules().plan(offered.get(i));
            if (plan != null && (best == null || isMoreGenerous(plan, best))) {
                best = plan;
            }
        }
        if (best == null && !offered.isEmpty()) {
            warnOfUnknownPlan(Setting.printable(offered.get(0)), otherwise);
        }
        return best != null ? best : Objects.requireNonNull(policy.rules().plan(otherwise));
    }

    private boolean isMoreGenerous(Plan one, Plan other) {
        return isExempt(one) != isExempt(other)
                ? isExempt(one)
                : one.limits().rate() > other.limits().rate();
    }

    private static @Nullable Plan assignedPlan(Policy policy, Key key) {
        Policy.Assignment assignment =
                policy.assignments().isEmpty() ? null : policy.assignments().get(key.digest());
        return assignment == null ? null : policy.rules().plan(assignment.plan());
    }

    private @Nullable Plan memberPlan(Policy policy, Key key) {
        String membership =
                options.members().isEmpty() ? null : options.members().get(key.digest());
        return membership == null ? null : policy.rules().plan(membership);
    }

    /** Callers may choose these names, so only the first few are logged. */
    private void warnOfUnknownPlan(String name, String otherwise) {
        if (unknownPlans.get() < MOST_UNKNOWN_PLANS
                && log.once(
                        name,
                        "A caller is on the plan '{}', which does not exist, so '{}' applies. Define it under ratelimit.plans.",
                        name,
                        otherwise)) {
            unknownPlans.incrementAndGet();
        }
    }
}
