package dev.ratelimit.internal.backend.postgres;

import dev.ratelimit.internal.backend.Backend;
import dev.ratelimit.internal.fleet.FleetStore;
import dev.ratelimit.internal.live.OverrideStore;
import dev.ratelimit.internal.pause.PauseStore;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.SharedAnswers;
import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.internal.support.Notices;
import java.time.Clock;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Everything in one PostgreSQL schema, under one key prefix, through three connections of its own. */
public final class PostgresBackend implements Backend {

    static final String PRODUCT = "PostgreSQL";

    private final PostgresTarget target;
    private final StoreKeys keys;

    private final Background background;
    private final PostgresStore buckets;
    private final List<Runnable> onReconnect = new CopyOnWriteArrayList<>();
    private Notices notices = Notices.NONE;
    private OverrideStore liveEntries = OverrideStore.NONE;
    private SharedAnswers answers = SharedAnswers.NONE;
    private @Nullable Sweeper sweeper;

    /** With no clock its buckets use the database's, which is what lets a fleet agree. Tests pass one. */
    public PostgresBackend(PostgresTarget target, String keyPrefix, @Nullable Clock clock) {
        this.target = target;
        keys = new StoreKeys(keyPrefix);

        background = new Background(target);
        buckets = new PostgresStore(target, background, keys, clock, () -> onReconnect.forEach(Runnable::run));
    }

    @Override
    public String name() {
        return "postgres";
    }

    @Override
    public String description() {
        return target.toString();
    }

    @Override
    public Buckets buckets() {
        return buckets;
    }

    @Override
    public void start(BooleanSupplier reachable) {
        notices = new PostgresNotices(background, keys.prefix(), reachable);
        liveEntries = new PostgresOverrides(background, notices, keys.prefix());
        answers = new PostgresAnswers(buckets, keys, target.patience(), reachable);
        sweeper = new Sweeper(background, reachable);
    }

    @Override
    public OverrideStore liveEntries() {
        return liveEntries;
    }

    @Override
    public Notices notices() {
        return notices;
    }

    @Override
    public Optional<PauseStore> pauses() {
        return Optional.of(new PostgresPauses(background, keys.prefix() + ":pauses"));
    }

    @Override
    public Optional<FleetStore> fleet() {
        return Optional.of(new PostgresRecords(background, keys.prefix() + ":fleet:"));
    }

    @Override
    public SharedAnswers answers() {
        return answers;
    }

    /** A crash loses no month, but can undo the release of a permit. */
    @Override
    public void onDataLoss(Consumer<Supplier<Iterator<Charge>>> action) {
        onReconnect.add(() -> action.accept(Collections::emptyIterator));
    }

    @Override
    public void close() {
        if (sweeper != null) {
            sweeper.close();
        }
        notices.close();
        buckets.close();
        background.close();
    }
}
