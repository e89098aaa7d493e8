package dev.ratelimit.internal.offline;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.caller.CallSource;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.caller.Customers;
import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.engine.Admission;
import dev.ratelimit.internal.engine.DefaultRateLimiter;
import dev.ratelimit.internal.engine.Engine;
import dev.ratelimit.internal.engine.Observer;
import dev.ratelimit.internal.engine.Origin;
import dev.ratelimit.internal.engine.Pauses;
import dev.ratelimit.internal.engine.Request;
import dev.ratelimit.internal.engine.Stages;
import dev.ratelimit.internal.engine.WaitingRoom;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.layers.SharedBuckets;
import dev.ratelimit.internal.store.memory.MemoryStore;
import dev.ratelimit.internal.support.Notices;
import dev.ratelimit.internal.support.Waiter;
import java.math.BigDecimal;
import java.time.Clock;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.springframework.core.env.AbstractEnvironment;
import org.springframework.core.env.MapPropertySource;

/**
 * The real compiler, callers, engine and memory store on a given clock, with no Spring context. It never sleeps: a call
 * that has to wait goes on at once, and {@link #delayMillis} tells how long it would have waited. Not thread-safe.
 */
public final class OfflineLimiter implements Waiter {

    private final Clock clock;
    private final Policy policy;
    private final Callers callers;
    private final Engine engine;
    private final Stages stages;
    private final Queue<Turn> turns = new PriorityQueue<>(Comparator.comparingLong(Turn::atMillis));
    private long delayMillis;

    private record Turn(long atMillis, Runnable leave) {}

    /** Limits are on, whatever {@code ratelimit.enabled} says. */
    public OfflineLimiter(Settings settings, RuleSet rules, Clock clock, Buckets buckets, List<Observer> observers) {
        this.clock = clock;
        policy = Policy.of(rules);
        callers = new Callers(settings.client().clients(), Customers.NONE);
        long rulesThatWait = rules.rulesThatWait();
        WaitingRoom room =
                new WaitingRoom(settings.rules().maxWaiting(), () -> rulesThatWait, WaitingRoom.ServerThreads.NONE);
        stages = new Stages(false, false, callers.options());
        engine = new Engine(true, buckets, room, Pauses.NONE, observers, Runnable::run, clock);
    }

    /**
     * One instance in front of a shared store, which fails every call while {@code storeDown} is true.
     *
     * @param properties by their whole names, such as {@code ratelimit.rules.api.limit}
     * @throws dev.ratelimit.internal.text.InvalidSettingException if an application would not start with them
     */
    public static OfflineLimiter of(Map<String, ?> properties, Clock clock, BooleanSupplier storeDown) {
        // Unlike the standard environment, this one has no system properties or variables.
        AbstractEnvironment environment = new AbstractEnvironment() {};
        environment.getPropertySources().addFirst(new MapPropertySource("offline", Map.copyOf(properties)));
        Settings settings = Settings.read(environment);
        long size = settings.store().maxBuckets();
        // Remembered refusals need no two readings of their clock to be equal.
        AtomicLong ticks = new AtomicLong();
        Buckets buckets = new SharedBuckets(
                new OfflineStore(new MemoryStore(size, clock), storeDown),
                new MemoryStore(size, clock),
                () -> settings.fleet().fallbackShare().orElse(BigDecimal.ONE),
                size,
                Notices.NONE,
                () -> TimeUnit.MILLISECONDS.toNanos(clock.millis()) + ticks.incrementAndGet(),
                millis -> task -> {},
                () -> 0);
        return new OfflineLimiter(settings, settings.rules().compile(List.of()), clock, buckets, List.of());
    }

    /** A whole call under one rule, as the {@code RateLimiter} bean makes it. */
    public Decision tryAcquire(String rule, Client client) {
        catchUp();
        return new DefaultRateLimiter(
                        engine, callers, Identity.NONE, () -> policy, anyone -> List.of(), () -> null, this)
                .tryAcquire(rule, client);
    }

    /** Begins a call whose charges are known already. */
    public Admission open() {
        catchUp();
        return new Admission(engine, policy, this, () -> Origin.UNKNOWN);
    }

    /** Begins a request, as the filter does. */
    public Request request(CallSource source, Request.Route route, boolean exempt) {
        catchUp();
        return new Request(engine, stages, new Call(callers, policy, source), route, exempt, this);
    }

    public Callers callers() {
        return callers;
    }

    /** How long the latest call or request would have waited for its turn. */
    public long delayMillis() {
        return delayMillis;
    }

    @Override
    public <T> CompletableFuture<T> resume(CompletableFuture<T> pending) {
        return pending;
    }

    /** The call goes on at once, and its place stays taken until its turn. */
    @Override
    public CompletableFuture<Boolean> sleep(long millis, CompletableFuture<?> cutShort, Runnable leave) {
        delayMillis += millis;
        turns.add(new Turn(clock.millis() + millis, leave));
        return CompletableFuture.completedFuture(true);
    }

    private void catchUp() {
        delayMillis = 0;
        while (!turns.isEmpty() && turns.element().atMillis() <= clock.millis()) {
            turns.remove().leave().run();
        }
    }
}
