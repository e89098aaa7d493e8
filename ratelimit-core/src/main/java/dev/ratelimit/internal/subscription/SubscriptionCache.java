package dev.ratelimit.internal.subscription;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.Subscription;
import dev.ratelimit.SubscriptionLookup;
import dev.ratelimit.internal.caller.Customers;
import dev.ratelimit.internal.caller.Customers.Certainty;
import dev.ratelimit.internal.caller.Customers.Customer;
import dev.ratelimit.internal.caller.Customers.Found;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.store.SharedAnswers;
import dev.ratelimit.internal.subscription.Lookups.Lane;
import dev.ratelimit.internal.support.Notices;
import dev.ratelimit.internal.support.Threads;
import dev.ratelimit.internal.support.Waiter;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiFunction;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The lookup's last answer for each id. It keeps digests and no ids, so an answer is renewed by the calls that use it,
 * and stays in force until a newer one arrives. Instances share their answers, so one that has just started knows every
 * customer that any has served, and a deploy does not fall on the database.
 */
public final class SubscriptionCache implements Customers, AutoCloseable {
    private static final int MOST_CUSTOMERS = 100_000;
    private static final int MOST_OTHERS = 20_000;
    private static final long LONGEST_WAIT_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final long SHORT_WAIT_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
    private static final long RETRY_NANOS = TimeUnit.SECONDS.toNanos(1);

    private static final String FORGET_TOPIC = "forget";

    // Apart, so that no number of invented ids can push a customer out.
    private final Cache<Digest, Answer> customers = bounded(MOST_CUSTOMERS);
    private final Cache<Digest, Answer> others = bounded(MOST_OTHERS);
    // The latest answer about any of each account's clients.
    private final Cache<Digest, Answer> accounts = bounded(MOST_CUSTOMERS);
    private final Cache<Digest, Boolean> servedBefore = bounded(MOST_CUSTOMERS);
    private final String sender = UUID.randomUUID().toString();

    private final SubscriptionLookup lookup;
    private final BiFunction<Digest, Subscription, Customer> terms;
    private final long keepNanos;
    // A little before its time is up, so that a busy client's answer is replaced with no call waiting.
    private final long renewNanos;
    private final Notices notices;
    private final SharedAnswers shared;
    private final LookupHealth health;
    private final LongSupplier nanoTime;
    private final Lookups lookups;
    private final Refreshes refreshes;
    // Nothing lists an account's clients. Each finds out at their next call that their answer is older than the change.
    private final Refreshes accountRefreshes;
    private final Supplier<List<String>> formerMonths;
    private volatile @Nullable Long noticesMissedAt;

    /**
     * @param askedAt when the lookup that gave it began; null if none has ever answered
     * @param failedAt when a later lookup began that failed, if one did
     * @param upToDateAt until when it takes in every refresh: when it was asked for, or read from the store, which notes them
     * @param checkedAt how many refreshes there had been when none was found to concern it
     */
    private record Answer(
            @Nullable Subscription subscription,
            @Nullable Customer customer,
            @Nullable Long askedAt,
            @Nullable Long failedAt,
            long answeredAt,
            long upToDateAt,
            AtomicLong checkedAt) {

        static final Answer NONE = new Answer(null, null, null, null, 0, 0, new AtomicLong(-1));

        Answer failed(long at) {
            return new Answer(subscription, customer, askedAt, at, answeredAt, upToDateAt, new AtomicLong(-1));
        }

        @Nullable
        Key account(@Nullable Key offered) {
            return customer != null && customer.account() != null ? customer.account() : offered;
        }
    }

    /**
     * @param terms makes a customer of each new or changed subscription
     * @param formerMonths the names of the months of a client who was served before answers were shared
     * @param onCallingThread for tests: a call runs its own lookup, and none is turned away
     */
    public SubscriptionCache(
            SubscriptionLookup lookup,
            BiFunction<Digest, Subscription, Customer> terms,
            Duration keep,
            Notices notices,
            SharedAnswers shared,
            Supplier<List<String>> formerMonths,
            LookupHealth health,
            LongSupplier nanoTime,
            boolean onCallingThread) {
        this.formerMonths = formerMonths;
        this.lookup = lookup;
        this.terms = terms;
        this.notices = notices;
        this.shared = shared;
        this.health = health;
        this.nanoTime = nanoTime;
        keepNanos = keep.toNanos();
        renewNanos = keepNanos - keepNanos / 10;
        lookups = new Lookups(nanoTime, health, onCallingThread);
        refreshes = new Refreshes("refresh", notices, shared, nanoTime);
        accountRefreshes = new Refreshes("account", notices, shared, nanoTime);
        notices.on(FORGET_TOPIC, from -> {
            if (!from.equals(sender)) {
                forgetHere();
            }
        });
        notices.onGap(() -> noticesMissedAt = nanoTime.getAsLong());
        shared.onLoss(this::shareAgain);
    }

    @Override
    public CompletableFuture<Found> find(Key id, @Nullable Key account, Supplier<Key> address) {
        if (id.equals(account)) {
            return within(recallAccount(id), LONGEST_WAIT_NANOS)
                    .thenApply(any -> new Found(latestIn(id), Certainty.KNOWN));
        }
        Digest digest = id.digest();
        long changes = refreshes.count() + accountRefreshes.count();
        Answer last = answer(digest);
        if (last.checkedAt.get() == changes && !isOlderThan(renewNanos, last) && changeOf(account, last) == null) {
            return CompletableFuture.completedFuture(new Found(last.customer, Certainty.KNOWN));
        }
        followAccount(digest, last, account);
        if (!isDue(digest, last)) {
            last.checkedAt.set(last.failedAt == null ? changes : -1);
            return CompletableFuture.completedFuture(found(digest, false, nanoTime.getAsLong()));
        } else if (isAddress(id)) {
            return CompletableFuture.completedFuture(Found.NOBODY);
        }
        Key from = address.get();
        // The application's lookup may use a limited bean, which must neither wait for it nor start another.
        boolean mayAsk = !Lookups.isInside();
        long readAt = nanoTime.getAsLong();
        CompletableFuture<Void> recalled = patience(digest, last) > 0 && lookups.running(digest) == null
                ? shared.read(digest, last.askedAt == null ? formerMonths.get() : List.of())
                        .thenCompose(stored -> recall(digest, stored.orElse(null), account, readAt))
                : Waiter.DONE;
        return within(recalled, SHORT_WAIT_NANOS).thenCompose(any -> lookUp(id, account, from, mayAsk, recalled));
    }

    @Override
    public Found known(Key id) {
        Answer last = answer(id.digest());
        return new Found(last.customer, last.askedAt == null && !isAddress(id) ? Certainty.UNKNOWN : Certainty.KNOWN);
    }

    @Override
    public @Nullable Customer latestIn(Key account) {
        return Objects.requireNonNullElse(accounts.getIfPresent(account.digest()), Answer.NONE).customer;
    }

    private CompletableFuture<Found> lookUp(
            Key id, @Nullable Key account, Key from, boolean mayAsk, CompletableFuture<Void> recalled) {
        Digest digest = id.digest();
        Answer last = answer(digest);
        // A handle does not tell its id.
        if (id.values().isEmpty() || !isDue(digest, last)) {
            return CompletableFuture.completedFuture(
                    last.askedAt == null && last.failedAt == null
                            ? Found.NOBODY
                            : found(digest, false, nanoTime.getAsLong()));
        }
        long queued = nanoTime.getAsLong();
        Lookups.Running running =
                mayAsk ? lookups.start(digest, lane(digest, last), from, () -> renew(id, account, queued)) : null;
        // Such ids come by the thousand in a deploy, and lose nothing by not waiting.
        long patience = last.askedAt == null && servedBefore.getIfPresent(digest) != null
                ? SHORT_WAIT_NANOS
                : patience(digest, last);
        if (running != null && patience == LONGEST_WAIT_NANOS) {
            running.hurry();
        }
        return await(running, running != null && running.isFarOff() ? 0 : patience)
                // An instance that has just started may have been too slow to read what the store knows.
                .thenCompose(any -> answer(digest).askedAt == null
                        ? within(recalled, LONGEST_WAIT_NANOS - since(queued))
                        : Waiter.DONE)
                .thenApply(any -> found(digest, running == null, queued));
    }

    @Override
    public CompletableFuture<Found> renewed(Key id) {
        long queued = nanoTime.getAsLong();
        Answer last = answer(id.digest());
        boolean worthWaiting = !Lookups.isInside() && last.failedAt == null && isDue(id.digest(), last);
        Lookups.Running running = worthWaiting
                ? lookups.start(id.digest(), Lane.STRANGER, Key.SHARED, () -> renew(id, null, queued))
                : null;
        if (running != null) {
            running.hurry();
        }
        return await(running, LONGEST_WAIT_NANOS).thenApply(any -> found(id.digest(), false, queued));
    }

    /** The notice waits for a store that is away. An instance that is cut off from it takes all its answers for expired. */
    @Override
    public void refresh(Key id) {
        refreshes.announce(id.digest());
    }

    @Override
    public void refreshAccount(Key account) {
        accountRefreshes.announce(account.digest());
    }

    @Override
    public void forget() {
        forgetHere();
        notices.send(FORGET_TOPIC, sender);
    }

    @Override
    public void close() {
        lookups.close();
        refreshes.close();
        accountRefreshes.close();
    }

    private void forgetHere() {
        refreshes.forget();
        accountRefreshes.forget();
        // These may have read their rows already, and so have to ask again.
        lookups.runningIds().forEach(id -> refreshes.note(id, nanoTime.getAsLong()));
        List.of(customers, others, accounts, servedBefore).forEach(Cache::invalidateAll);
    }

    /** An answer that has come since the call began to wait is fresh, however short {@code lookup-cache} is. */
    private Found found(Digest id, boolean turnedAway, long waitingSince) {
        // In this order: an answer is kept before its refresh is settled, so an outdated one cannot pass for known.
        Long refreshed = refreshes.at(id);
        Answer last = answer(id);
        if (last.askedAt == null || (refreshed != null && refreshed - last.askedAt >= 0)) {
            boolean served = last.askedAt == null && servedBefore.getIfPresent(id) != null;
            boolean flood = turnedAway && !served && last.customer == null && health.problem() == null;
            if (!flood) {
                health.unknownPlan();
            }
            return new Found(
                    last.customer, flood ? Certainty.NOT_ASKED : served ? Certainty.SERVED_BEFORE : Certainty.UNKNOWN);
        }
        boolean expired = isOlderThan(keepNanos, last) && (last.failedAt != null || last.answeredAt - waitingSince < 0);
        return new Found(last.customer, expired ? Certainty.EXPIRED : Certainty.KNOWN);
    }

    /** Counted from the look-up's start, so one that hangs holds up only the first calls. */
    private CompletableFuture<Void> await(Lookups.@Nullable Running running, long patience) {
        return running == null
                ? Waiter.DONE
                : within(running.done, lookups.patience(patience) - since(running.since()))
                        .thenRun(() -> {
                            if (!running.done.isDone() && since(running.since()) >= LONGEST_WAIT_NANOS) {
                                health.late();
                            }
                        });
    }

    private static CompletableFuture<Void> within(CompletableFuture<?> future, long nanos) {
        return future.isDone() || nanos <= 0
                ? Waiter.DONE
                : future.<Void>handle((result, failure) -> null).completeOnTimeout(null, nanos, TimeUnit.NANOSECONDS);
    }

    private Answer answer(Digest id) {
        Answer found = customers.getIfPresent(id);
        return Objects.requireNonNullElse(found != null ? found : others.getIfPresent(id), Answer.NONE);
    }

    private boolean isDue(Digest id, Answer last) {
        if (last.failedAt != null) {
            return since(last.failedAt) >= RETRY_NANOS || refreshes.since(id, last.failedAt) != null;
        }
        return isOutdated(id, last) || isOlderThan(renewNanos, last);
    }

    private boolean isOutdated(Digest id, Answer last) {
        return last.askedAt == null || refreshes.since(id, last.askedAt) != null;
    }

    private long patience(Digest id, Answer last) {
        if (last.failedAt != null && last.customer != null) {
            return 0;
        } else if (isOutdated(id, last)) {
            return LONGEST_WAIT_NANOS;
        }
        return isOlderThan(keepNanos, last) ? SHORT_WAIT_NANOS : 0;
    }

    /** Also if a refresh may have been missed since. */
    private boolean isOlderThan(long nanos, Answer answer) {
        Long missed = noticesMissedAt;
        return answer.askedAt == null
                || since(answer.askedAt) >= nanos
                || (missed != null && missed - answer.upToDateAt >= 0);
    }

    /** Takes another instance's answer, once it is known whether its account has changed since. */
    private CompletableFuture<Void> recall(
            Digest id, SharedAnswers.@Nullable Stored stored, @Nullable Key offered, long readAt) {
        if (stored != null && stored.text().isEmpty()) {
            servedBefore.put(id, true);
        }
        Subscription subscription =
                stored == null ? null : SubscriptionFormat.decode(stored.text()).orElse(null);
        if (stored == null || subscription == null) {
            return offered == null ? Waiter.DONE : recallAccount(offered);
        }
        long askedAt = ago(stored.ageMillis());
        Answer theirs = answered(id, subscription, answer(id), askedAt, readAt);
        Key account = theirs.account(offered);
        return (account == null ? Waiter.DONE : recallAccount(account)).thenRun(() -> {
            Answer last = answer(id);
            // The age is rounded and has travelled, so this instance's own answer comes back a little younger.
            if (last.askedAt == null || askedAt - last.askedAt > SHORT_WAIT_NANOS) {
                // A refresh that this instance knows of is settled only by a lookup of its own.
                if (stored.outdated() || refreshes.at(id) != null) {
                    refreshes.note(id, nanoTime.getAsLong());
                }
                keep(id, theirs);
            }
            followAccount(id, answer(id), offered);
        });
    }

    /** Takes a refresh of the client's account for one of their own. */
    private void followAccount(Digest id, Answer last, @Nullable Key offered) {
        Long changedAt = changeOf(last.account(offered), last);
        if (changedAt != null) {
            refreshes.note(id, changedAt);
        }
    }

    /** When the account was refreshed; null unless that was after this answer was asked for. */
    private @Nullable Long changeOf(@Nullable Key account, Answer last) {
        return account == null || last.askedAt == null ? null : accountRefreshes.since(account.digest(), last.askedAt);
    }

    /** Learns what other instances have shared, such as a change from before this one started. */
    private CompletableFuture<Void> recallAccount(Key account) {
        return shared.read(account.digest(), List.of())
                .thenAccept(found -> found.ifPresent(stored -> {
                    if (stored.changeAgeMillis() != null) {
                        accountRefreshes.note(account.digest(), ago(stored.changeAgeMillis()));
                    }
                    SubscriptionFormat.decode(stored.text())
                            .ifPresent(subscription -> keepLatest(account, subscription, ago(stored.ageMillis())));
                }));
    }

    private void keepLatest(Key account, Subscription subscription, long askedAt) {
        Answer answer = answered(account.digest(), subscription, Answer.NONE, askedAt, askedAt);
        accounts.asMap().merge(account.digest(), answer, (old, next) -> askedAt - old.upToDateAt >= 0 ? next : old);
    }

    /** Says whether the id turned out to be a customer's. */
    private boolean renew(Key id, @Nullable Key offered, long queued) {
        Digest digest = id.digest();
        // Not at all if another look-up has only just ended, and twice if a refresh overtakes the first.
        if (isDue(digest, answer(digest))) {
            load(id, offered, queued);
        }
        Answer answer = answer(digest);
        followAccount(digest, answer, offered);
        if (answer.failedAt == null && refreshes.at(digest) != null && isOutdated(digest, answer)) {
            load(id, offered, nanoTime.getAsLong());
            answer = answer(digest);
        }
        return answer.customer != null && answer.failedAt == null;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // An answer that is not shared now is after the next lookup.
    private void load(Key id, @Nullable Key offered, long queued) {
        Digest digest = id.digest();
        long askedAt = nanoTime.getAsLong();
        try {
            Subscription found = lookup.find(id.values().get(0).text()).orElse(null);
            Answer last = answer(digest);
            Answer next = answered(digest, found, last, askedAt, askedAt);
            keep(digest, next);
            refreshes.settle(digest, askedAt);
            health.answered(since(queued) < LONGEST_WAIT_NANOS);
            if (found != null || last.customer != null) {
                share(digest, next, offered);
            }
        } catch (Exception | AssertionError | LinkageError e) {
            health.failed(e);
            keep(digest, answer(digest).failed(askedAt));
        }
    }

    /** One at a time, so that requests do not queue behind them. */
    private void shareAgain() {
        for (Map.Entry<Digest, Answer> known : customers.asMap().entrySet()) {
            followAccount(known.getKey(), known.getValue(), null);
            if (refreshes.at(known.getKey()) == null
                    && !Threads.completes(share(known.getKey(), known.getValue(), null), LONGEST_WAIT_NANOS)) {
                return;
            }
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // An answer that is not shared now is after the next lookup.
    private Future<?> share(Digest id, Answer answer, @Nullable Key offered) {
        long askedAt = Objects.requireNonNull(answer.askedAt);
        String text = answer.subscription == null ? "" : SubscriptionFormat.encode(answer.subscription);
        Key account = answer.account(offered);
        if (account != null && answer.subscription != null) {
            keepLatest(account, answer.subscription, askedAt);
            shared.write(account.digest(), text, TimeUnit.NANOSECONDS.toMillis(since(askedAt)));
        }
        return shared.write(id, text, TimeUnit.NANOSECONDS.toMillis(since(askedAt)));
    }

    private Answer answered(Digest id, @Nullable Subscription found, Answer last, long askedAt, long upToDateAt) {
        Customer customer =
                found == null ? null : found.equals(last.subscription) ? last.customer : terms.apply(id, found);
        return new Answer(found, customer, askedAt, null, nanoTime.getAsLong(), upToDateAt, new AtomicLong(-1));
    }

    private void keep(Digest id, Answer answer) {
        (answer.customer != null ? customers : others).put(id, answer);
        (answer.customer != null ? others : customers).invalidate(id);
    }

    private long since(long nanos) {
        return nanoTime.getAsLong() - nanos;
    }

    private long ago(long millis) {
        return nanoTime.getAsLong() - TimeUnit.MILLISECONDS.toNanos(millis);
    }

    /** An address is nobody's id. */
    private static boolean isAddress(Key id) {
        return id.values().size() > 1
                || (id.values().size() == 1 && id.values().get(0).kind() != KeyValue.Kind.ID);
    }

    private Lane lane(Digest id, Answer last) {
        return refreshes.at(id) != null
                        || last.customer != null
                        || (last.askedAt == null && servedBefore.getIfPresent(id) != null)
                ? Lane.CUSTOMER
                : Lane.STRANGER;
    }

    private static <V> Cache<Digest, V> bounded(int size) {
        return Caffeine.newBuilder().maximumSize(size).executor(Runnable::run).build();
    }
}
