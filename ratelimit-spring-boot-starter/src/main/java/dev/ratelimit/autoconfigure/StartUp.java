package dev.ratelimit.autoconfigure;

import dev.ratelimit.SubscriptionLookup;
import dev.ratelimit.internal.backend.Stores;
import dev.ratelimit.internal.caller.Customers;
import dev.ratelimit.internal.config.ConfiguredRules;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.engine.WaitingRoom;
import dev.ratelimit.internal.http.Requests;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.live.LiveWatcher;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.model.RuleSpec.Field;
import dev.ratelimit.internal.pause.FleetPauses;
import dev.ratelimit.internal.store.layers.GuardedStore;
import dev.ratelimit.internal.support.Threads;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationListener;
import org.springframework.context.event.ContextClosedEvent;

/** The last checks before requests arrive, and the first step of shutting down. */
record StartUp(ApplicationContext context)
        implements SmartInitializingSingleton, ApplicationListener<ContextClosedEvent> {

    private static final Logger LOG = LoggerFactory.getLogger(StartUp.class);
    private static final long LONGEST_WAIT_NANOS = TimeUnit.SECONDS.toNanos(4);

    @Override
    public void afterSingletonsInstantiated() {
        Settings settings = context.getBean(Settings.class);
        // Two lookups, or one that cannot be made, stop start-up instead of putting every customer on the default plan.
        context.getBeanProvider(SubscriptionLookup.class).getIfAvailable();
        // A test slice leaves out most beans, and with them their annotations.
        if (context.getEnvironment()
                .getProperty(EnableAutoConfiguration.ENABLED_OVERRIDE_PROPERTY, Boolean.class, true)) {
            check(context.getBean(LivePolicy.class).configured(), settings);
        }
        if (settings.enabled() && context.getBeanNamesForType(Requests.class).length == 0) {
            settings.rules().specs().stream()
                    .filter(spec -> spec.get(Field.PATH).isPresent())
                    .forEach(spec -> LOG.warn(
                            "The path of rule '{}' has no effect, because this is not a web application.",
                            spec.name()));
        }
        awaitFirstContact();
    }

    /** Before the web server and executors wait for their threads, some of which may be waiting for a turn. */
    @Override
    public void onApplicationEvent(ContextClosedEvent event) {
        if (event.getApplicationContext().equals(context)) {
            context.getBean(WaitingRoom.class).close();
        }
    }

    private void check(RuleSet rules, Settings settings) {
        ConfiguredRules configured = context.getBean(ConfiguredRules.class);
        configured.announce(rules);
        if (settings.enabled()
                && settings.client().clients().accountFrom() == null
                && context.getBean(Customers.class).equals(Customers.NONE)) {
            rules.rules().stream()
                    .filter(rule -> rule.reads(KeyPart.Source.ACCOUNT))
                    .forEach(rule -> LOG.warn(
                            "Rule '{}' counts by account, but nothing names accounts, so each client has the whole limit. Set ratelimit.client.account-from, or add a SubscriptionLookup that uses inAccount.",
                            rule.name()));
        }
        configured.refuseUnused(rules, settings.rules());
        Backends.refuseForgottenMonths(context.getBean(Stores.class).backend(), rules, settings);
    }

    /**
     * Connecting began in the background when the stores were made. Waiting out the rest makes the first requests exact
     * and gives them the live overrides and pauses; a Redis that is down ends the wait at once.
     */
    private void awaitFirstContact() {
        GuardedStore shared = context.getBean(Stores.class).shared();
        Future<?> firstRead = context.getBean(LiveWatcher.class).firstRead();
        if (shared != null && shared.awaitFirstContact(LONGEST_WAIT_NANOS)) {
            for (Future<?> read :
                    List.of(firstRead, context.getBean(FleetPauses.class).firstRead())) {
                Threads.completesWhileRunning(
                        read, LONGEST_WAIT_NANOS, () -> shared.state().isOpen());
            }
        }
    }
}
