package dev.ratelimit.autoconfigure;

import dev.ratelimit.internal.backend.Stores;
import dev.ratelimit.internal.caller.Customers;
import dev.ratelimit.internal.config.ConfiguredRules;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.engine.WaitingRoom;
import dev.ratelimit.internal.http.Requests;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.live.LiveWatcher;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.pause.FleetPauses;
import dev.ratelimit.internal.store.layers.GuardedStore;
import dev.ratelimit.internal.support.Threads;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationListener;
import org.springframework.context.event.ContextClosedEvent;

/** The last checks before requests arrive, and the first step of shutting down. */
final class StartUp implements SmartInitializingSingleton, ApplicationListener<ContextClosedEvent> {

    private static final long LONGEST_WAIT_NANOS = TimeUnit.SECONDS.toNanos(4);

    private final ApplicationContext context;

    StartUp(ApplicationContext context) {
        this.context = context;
    }

    @Override
    public void afterSingletonsInstantiated() {
        Settings settings = context.getBean(Settings.class);
        // A test slice leaves out most beans, and with them their annotations.
        if (context.getEnvironment()
                .getProperty(EnableAutoConfiguration.ENABLED_OVERRIDE_PROPERTY, Boolean.class, true)) {
            RuleSet rules = context.getBean(LivePolicy.class).configured();
            if (!rules.rules().isEmpty() || !settings.overload().enabled()) {
                ConfiguredRules.announce(rules);
            }
            if (settings.enabled()
                    && settings.client().clients().accountFrom() == null
                    && context.getBean(Customers.class).equals(Customers.NONE)) {
                ConfiguredRules.warnOfAccounts(rules);
            }
            context.getBean(ConfiguredRules.class).refuseUnused(rules);
            Backends.refuseForgottenMonths(context.getBean(Stores.class).backend(), rules, settings);
        }
        if (settings.enabled() && context.getBeanNamesForType(Requests.class).length == 0) {
            context.getBean(ConfiguredRules.class).warnOfPaths();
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
