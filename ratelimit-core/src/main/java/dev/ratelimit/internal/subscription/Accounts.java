package dev.ratelimit.internal.subscription;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.Subscription;
import dev.ratelimit.internal.caller.Customers.Customer;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.store.SharedAnswers;
import dev.ratelimit.internal.support.Notices;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BiFunction;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * What is known of each account: when it was last said to have changed, and the latest answer about any of its clients.
 * Nothing lists the clients. Each finds out at their next call that their answer is older than the change.
 */
final class Accounts {

    private static final int MOST = 100_000;
    private static final String TOPIC = "account";

    private final Cache<Digest, Long> changedAt =
            Caffeine.newBuilder().maximumSize(MOST).executor(Runnable::run).build();
    private final Cache<Digest, Latest> latest =
            Caffeine.newBuilder().maximumSize(MOST).executor(Runnable::run).build();
    private final String sender = UUID.randomUUID() + " ";
    private final BiFunction<Digest, Subscription, Customer> terms;
    private final Notices notices;
    private final SharedAnswers shared;
    private final LongSupplier nanoTime;

    private record Latest(Customer customer, long askedAt) {}

    Accounts(
            BiFunction<Digest, Subscription, Customer> terms,
            Notices notices,
            SharedAnswers shared,
            LongSupplier nanoTime) {
        this.terms = terms;
        this.notices = notices;
        this.shared = shared;
        this.nanoTime = nanoTime;
        notices.on(TOPIC, this::receive);
    }

    static @Nullable Key keyOf(Subscription subscription) {
        return subscription.account().map(KeyValue::account).map(Key::of).orElse(null);
    }

    @Nullable
    Long changedAt(Key account) {
        return changedAt.getIfPresent(account.digest());
    }

    @Nullable
    Customer latest(Key account) {
        Latest known = latest.getIfPresent(account.digest());
        return known == null ? null : known.customer;
    }

    void refresh(Key account) {
        noteChange(account.digest(), nanoTime.getAsLong());
        Runnable notice = () -> notices.send(TOPIC, sender + account.digest().handle());
        notice.run();
        shared.outdate(account.digest(), notice);
    }

    void forget() {
        changedAt.invalidateAll();
        latest.invalidateAll();
    }

    /** Takes the lookup's answer about one of the account's clients. */
    @SuppressWarnings("FutureReturnValueIgnored") // An answer that is not shared now is after the next lookup.
    void answered(Key account, Subscription subscription, long askedAt) {
        keep(account.digest(), subscription, askedAt);
        shared.write(
                account.digest(),
                SubscriptionFormat.encode(subscription),
                TimeUnit.NANOSECONDS.toMillis(nanoTime.getAsLong() - askedAt));
    }

    /** Learns what other instances have shared, such as a change from before this one started. */
    CompletableFuture<Void> recall(Key account) {
        return shared.read(account.digest(), List.of())
                .thenAccept(found -> found.ifPresent(stored -> {
                    if (stored.changeAgeMillis() != null) {
                        noteChange(account.digest(), ago(stored.changeAgeMillis()));
                    }
                    SubscriptionFormat.decode(stored.text())
                            .ifPresent(subscription -> keep(account.digest(), subscription, ago(stored.ageMillis())));
                }));
    }

    private void keep(Digest account, Subscription subscription, long askedAt) {
        latest.asMap()
                .merge(
                        account,
                        new Latest(terms.apply(account, subscription), askedAt),
                        (old, next) -> next.askedAt - old.askedAt >= 0 ? next : old);
    }

    private void receive(String notice) {
        Digest account = Digest.ofHandle(notice.substring(notice.indexOf(' ') + 1));
        if (account != null && !notice.startsWith(sender)) {
            noteChange(account, nanoTime.getAsLong());
        }
    }

    private void noteChange(Digest account, long at) {
        changedAt.asMap().merge(account, at, Accounts::later);
    }

    private long ago(long millis) {
        return nanoTime.getAsLong() - TimeUnit.MILLISECONDS.toNanos(millis);
    }

    static long later(long nanos, long other) {
        return nanos - other > 0 ? nanos : other;
    }
}
