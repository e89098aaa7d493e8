package dev.ratelimit.internal.backend;

import dev.ratelimit.internal.fleet.FleetStore;
import dev.ratelimit.internal.live.OverrideStore;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.pause.PauseStore;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.SharedAnswers;
import dev.ratelimit.internal.support.Notices;
import java.util.Iterator;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Where buckets are kept, and everything else that instances share. The defaults are those of an instance that is
 * alone. Making one must not connect or block: the application has to start while its backend is down.
 */
public interface Backend extends AutoCloseable {

    /** As {@code ratelimit.store} names it. */
    String name();

    /** Where it is. Safe to log. */
    String description();

    /** The same store every time. Whoever uses it closes it. */
    Buckets buckets();

    /** Throws {@link InvalidSettingException} for a rule that this backend cannot count. */
    default void check(Rule rule) {}

    /**
     * Begins the background work, and is called once, before any of the methods below.
     *
     * @param reachable the circuit breaker's verdict. While it is false, the backend is to be left alone
     */
    default void start(BooleanSupplier reachable) {}

    default OverrideStore liveEntries() {
        return OverrideStore.NONE;
    }

    default Notices notices() {
        return Notices.NONE;
    }

    default Optional<PauseStore> pauses() {
        return Optional.empty();
    }

    default Optional<FleetStore> fleet() {
        return Optional.empty();
    }

    default SharedAnswers answers() {
        return SharedAnswers.NONE;
    }

    /** Adds what runs when data may have been lost. It must not block, and gets the charges that put the counts back. */
    default void onDataLoss(Consumer<Supplier<Iterator<Charge>>> action) {}

    @Override
    default void close() {}
}
