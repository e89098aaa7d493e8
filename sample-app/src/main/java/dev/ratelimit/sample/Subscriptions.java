package dev.ratelimit.sample;

import dev.ratelimit.Client;
import dev.ratelimit.QuotaThresholdEvent;
import dev.ratelimit.Subscription;
import dev.ratelimit.SubscriptionLookup;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.context.event.EventListener;
import org.springframework.stereotype.Component;

/** Tells the limiter each user's organisation and its plan, and hears when its quota runs low. */
@Component
class Subscriptions implements SubscriptionLookup {

    private static final Logger LOG = LoggerFactory.getLogger(Subscriptions.class);

    private final Accounts accounts;

    Subscriptions(Accounts accounts) {
        this.accounts = accounts;
    }

    @Override
    public Optional<Subscription> find(String apiKey) {
        return accounts.find(apiKey)
                .map(account ->
                        Subscription.of(account.plan()).inAccount(account.id()).renewingFrom(account.signedUp()));
    }

    /** A real shop would send an email. A caller in no organisation is named by their API key, which no log may show. */
    @EventListener
    void warn(QuotaThresholdEvent event) {
        event.client()
                .map(Client::id)
                .filter(accounts::exists)
                .ifPresent(account -> LOG.info(
                        "Account {} has reached {}% of {}, which renews at {}.",
                        account, Math.round(100 * event.share()), event.limit(), event.periodEnd()));
    }
}
