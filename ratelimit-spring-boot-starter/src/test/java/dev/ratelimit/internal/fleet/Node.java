package dev.ratelimit.internal.fleet;

import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.internal.engine.Origin;
import dev.ratelimit.internal.engine.Refusals;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.redis.RedisLink;
import dev.ratelimit.internal.store.Links;
import dev.ratelimit.internal.support.FleetSize;
import dev.ratelimit.internal.support.Notices;
import java.time.Clock;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;

/** One instance's part of the fleet, whose seconds pass when a test says so. */
final class Node {

    static final Member.Status STATUS = new Member.Status("1.0", "up", false, "abc", "", "", "", "");

    final Recorder recorder;
    final FleetStore records;
    final Fleet fleet;
    final FleetSize fleetSize = new FleetSize();
    final AtomicBoolean reachable = new AtomicBoolean(true);
    private final AtomicLong nanos = new AtomicLong();
    final Reporter reporter;

    Node(String id, RedisLink redis, Clock clock) {
        recorder = new Recorder(id, clock, Runnable::run);
        records = Links.services(redis, "shop").fleet();
        reporter = new Reporter(() -> STATUS, recorder, records, reachable::get, Notices.NONE, fleetSize, nanos::get);
        fleet = new Fleet(() -> STATUS, recorder, reporter);
    }

    static Key key(String id) {
        return Key.of(KeyValue.id(id));
    }

    void refuse(String id, int times) {
        for (int i = 0; i < times; i++) {
            recorder.refused(Refusals.of(key(id)), Origin.UNKNOWN);
            recorder.called(Outcome.REFUSED, 0);
        }
    }

    void live(int seconds) {
        for (int i = 0; i < seconds; i++) {
            reporter.report();
            nanos.addAndGet(Duration.ofSeconds(1).toNanos());
        }
    }

    long refusalsOf(String id) {
        return fleet.refusals(key(id).digest()).value().stream()
                .mapToLong(Refusal::count)
                .sum();
    }

    long refusedRequests() {
        return fleet.overview().value().counts().steps().stream()
                .mapToLong(Counts.Sum::refused)
                .sum();
    }
}
