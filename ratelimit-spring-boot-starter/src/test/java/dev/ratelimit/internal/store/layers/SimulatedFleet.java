package dev.ratelimit.internal.store.layers;

import dev.ratelimit.internal.redis.RedisLink;
import dev.ratelimit.internal.redis.RedisStore;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.internal.store.memory.MemoryStore;
import dev.ratelimit.internal.support.Notices;
import dev.ratelimit.testing.MutableClock;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Instances with the real layers and the real script, on one thread and a virtual clock, with a network to spoil. */
final class SimulatedFleet {

    private static final long SETTLING_MILLIS = 3000;
    private static final long NEWS_MILLIS = 1000;

    final MutableClock clock = new MutableClock();
    final List<Instance> instances = new ArrayList<>();
    /** Background calls travel for up to this long, each way. */
    int latestMillis;

    double shareOfRepliesLost;
    /** What every call fails with, before it reaches Redis; null while Redis is up. */
    StoreException outage;

    long mostBuckets = 1000;
    long roundTrips;

    private final Buckets redis;
    private final Random random;
    private final Queue<Event> events =
            new PriorityQueue<>(Comparator.comparingLong(Event::at).thenComparingLong(Event::number));
    private long eventCount;
    private int counted;

    private record Event(long at, long number, Runnable action) {}

    SimulatedFleet(RedisLink link, long seed) {
        redis = new RedisStore(link, new StoreKeys(UUID.randomUUID().toString()), clock);
        random = new Random(seed);
    }

    /** Adds instances, and waits until all know of one another. */
    SimulatedFleet with(int size) {
        for (int i = 0; i < size; i++) {
            join();
        }
        pass(SETTLING_MILLIS);
        return this;
    }

    Instance get(int index) {
        return instances.get(index % instances.size());
    }

    void join() {
        instances.add(new Instance());
        after(NEWS_MILLIS, () -> counted++);
    }

    /** Time passes until the instance's calls are answered, as it does in a real shutdown. */
    void leave(Instance instance) {
        instances.remove(instance);
        while (instance.underWay > 0) {
            pass(1);
        }
        instance.leaving = true;
        instance.buckets.close();
        after(NEWS_MILLIS, () -> counted--);
    }

    void pass(long millis) {
        long end = clock.millis() + millis;
        while (!events.isEmpty() && events.element().at() <= end) {
            Event event = events.remove();
            clock.advance(Duration.ofMillis(event.at() - clock.millis()));
            event.action().run();
        }
        clock.advance(Duration.ofMillis(end - clock.millis()));
    }

    /** What Redis itself has counted. */
    long stored(Charge charge) {
        return charge.spec().limit().capacity()
                - inRedis(Operation.PEEK, List.of(charge)).get(0).balance();
    }

    private void after(long millis, Runnable action) {
        events.add(new Event(clock.millis() + millis, eventCount++, action));
    }

    private List<Reading> inRedis(Operation operation, List<Charge> charges) {
        return redis.await(operation, charges);
    }

    final class Instance implements Buckets {

        final SharedBuckets buckets;

        private int underWay;
        private boolean leaving;
        private long nanos;

        private Instance() {
            long settled = clock.millis() + SETTLING_MILLIS;
            buckets = new SharedBuckets(
                    this,
                    new MemoryStore(1000, clock),
                    () -> BigDecimal.ONE,
                    mostBuckets,
                    Notices.NONE,
                    () -> TimeUnit.MILLISECONDS.toNanos(clock.millis()) + nanos++,
                    millis -> task -> after(millis, task),
                    () -> clock.millis() < settled ? 0 : counted);
        }

        List<Reading> ask(Operation operation, Charge... charges) {
            return buckets.await(operation, List.of(charges));
        }

        Reading take(Charge charge) {
            return ask(Operation.TAKE, charge).get(0);
        }

        @Override
        public CompletableFuture<List<Reading>> apply(
                Operation operation, List<Charge> charges, StoreDeadline deadline) {
            if (outage != null) {
                return CompletableFuture.failedFuture(outage);
            } else if (deadline.equals(StoreDeadline.BACKGROUND)) {
                return adjustLater(charges);
            }
            roundTrips++;
            return CompletableFuture.completedFuture(inRedis(operation, charges));
        }

        private CompletableFuture<List<Reading>> adjustLater(List<Charge> charges) {
            if (leaving) {
                return CompletableFuture.completedFuture(inRedis(Operation.ADJUST, charges));
            }
            CompletableFuture<List<Reading>> reply = new CompletableFuture<>();
            underWay++;
            after(random.nextInt(latestMillis + 1), () -> {
                List<Reading> readings = inRedis(Operation.ADJUST, charges);
                after(random.nextInt(latestMillis + 1), () -> {
                    underWay--;
                    if (random.nextDouble() < shareOfRepliesLost) {
                        reply.completeExceptionally(StoreException.timeout());
                    } else {
                        reply.complete(readings);
                    }
                });
            });
            return reply;
        }

        @Override
        public void clear() {
            redis.clear();
        }
    }
}
