package dev.ratelimit.internal.pause;

import dev.ratelimit.internal.engine.Pauses;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.redis.RedisLink;
import dev.ratelimit.internal.support.Notices;
import java.time.Clock;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Every instance's pauses. Calls read a copy in memory, so a pause costs them no round trip and outlasts an outage. */
public final class FleetPauses implements Pauses, AutoCloseable {

    private static final Duration LONGEST = Duration.ofDays(1);

    private final PauseTable table;
    private final @Nullable PauseSync sync;

    private FleetPauses(PauseTable table, @Nullable PauseSync sync) {
        this.table = table;
        this.sync = sync;
    }

    /** For an instance without Redis. */
    public static FleetPauses alone(Clock clock) {
        return new FleetPauses(new PauseTable(clock), null);
    }

    public static FleetPauses through(
            RedisLink redis, String keyPrefix, Notices notices, BooleanSupplier reachable, Clock clock) {
        PauseTable table = new PauseTable(clock);
        return new FleetPauses(table, new PauseSync(table, redis, keyPrefix + ":pauses", notices, reachable, clock));
    }

    /** Completes once Redis has been asked for the pauses that began before this instance did. */
    public Future<?> firstRead() {
        return sync == null ? CompletableFuture.completedFuture(null) : sync.firstRead();
    }

    @Override
    public long endMillis(RuleCharge charge) {
        if (sync != null) {
            sync.use();
        }
        return table.isEmpty() ? 0 : table.endOf(name(charge));
    }

    @Override
    public void pause(RuleCharge charge, Duration duration) {
        long millis = (duration.compareTo(LONGEST) > 0 ? LONGEST : duration).toMillis();
        // There is one shared key for each rule, so these cannot fill the table, and must not be crowded out of it.
        table.extend(name(charge), millis, charge.key().isShared());
        if (sync != null) {
            sync.soon();
        }
    }

    @Override
    public void lift(List<RuleCharge> charges) {
        liftNamed(charges.stream().map(FleetPauses::name));
    }

    @Override
    public void liftAll() {
        liftNamed(table.names().stream());
    }

    @Override
    public void close() {
        if (sync != null) {
            sync.close();
        }
    }

    private void liftNamed(Stream<String> names) {
        Collection<String> paused = names.filter(name -> table.endOf(name) > 0).toList();
        if (sync == null) {
            table.remove(paused);
        } else if (!paused.isEmpty()) {
            sync.lift(paused);
        }
    }

    private static String name(RuleCharge charge) {
        return charge.key().digest() + ":" + charge.rule().id();
    }
}
