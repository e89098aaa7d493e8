package dev.ratelimit.internal.store.layers;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.support.Poller;
import dev.ratelimit.internal.support.Waiter;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Probes the store for the {@link Breaker}, on a thread of its own, whenever there is doubt. The first round also
 * connects, and loads the script and the classes that a request needs.
 */
final class Prober implements AutoCloseable {

    private static final long PAUSE_MILLIS = 100;
    // Each call of a client that has never connected is an attempt to, which it may log.
    private static final long UNREACHED_PAUSE_MILLIS = 1000;
    private static final long CONNECT_NANOS = TimeUnit.SECONDS.toNanos(3);
    // Probes write, because a Redis that is full or read-only still answers reads.
    private static final BucketSpec PROBE =
            BucketSpec.of("_probe", Algorithm.TOKEN_BUCKET, new Limit(1_000_000, 1000, 1_000_000));
    // Enough to reach several masters of a Cluster.
    private static final List<Digest> USUAL_OWNERS = IntStream.range(0, 8)
            .mapToObj(number -> Key.SHARED.reservedFor("probe" + number).digest())
            .toList();

    private final Buckets store;
    private final Breaker breaker;

    private final long timeoutNanos;
    private final Poller poller = new Poller("breaker", woken -> round());
    private final AtomicReference<@Nullable Digest> suspect = new AtomicReference<>();
    private final CompletableFuture<Void> firstContact = new CompletableFuture<>();
    // One owner for each server that failed its last probe, since the usual owners may all live on others.
    private final Map<Integer, Digest> failing = new LinkedHashMap<>();
    private int rounds;

    Prober(Buckets store, Breaker breaker, long timeoutNanos) {
        this.store = store;
        this.breaker = breaker;
        this.timeoutNanos = timeoutNanos;
        poller.start();
    }

    /** Completes once the store has been tried, whatever came of it. */
    CompletableFuture<?> firstContact() {
        return firstContact;
    }

    /** Asks for a round that includes this owner's server. */
    void suspect(Digest owner) {
        if (suspect.compareAndSet(null, owner)) {
            poller.wake();
        }
    }

    @Override
    public void close() {
        poller.close();
        firstContact.complete(null);
    }

    private long round() throws InterruptedException {
        long start = System.nanoTime();
        List<Breaker.Probe> probes = probe(owners(suspect.getAndSet(null)));
        if (!poller.isRunning()) {
            // Closing fails the probes, which is no outage.
            return 0;
        }
        boolean inDoubt = breaker.probed(probes, System.nanoTime() - start);
        if (breaker.state() != StoreState.CONNECTING) {
            firstContact.complete(null);
        }
        // Not the poller's delay, which every failed call would cut short.
        Thread.sleep(isUnreached() ? UNREACHED_PAUSE_MILLIS : PAUSE_MILLIS);
        return inDoubt ? 0 : Long.MAX_VALUE;
    }

    private List<Digest> owners(@Nullable Digest suspected) {
        if (store.spansOwners() || isUnreached()) {
            return List.of(USUAL_OWNERS.get(isUnreached() ? rounds++ % USUAL_OWNERS.size() : 0));
        }
        return Stream.of(failing.values().stream(), Stream.ofNullable(suspected), USUAL_OWNERS.stream())
                .flatMap(owners -> owners)
                .distinct()
                .toList();
    }

    private List<Breaker.Probe> probe(List<Digest> owners) {
        long patience = breaker.state() == StoreState.CONNECTING ? Math.max(timeoutNanos, CONNECT_NANOS) : timeoutNanos;
        Map<Digest, TimedCall> sent = new LinkedHashMap<>();
        for (Digest owner : owners) {
            TimedCall call = new TimedCall(store.waitClock(), patience, new StoreDeadline());
            sent.put(
                    owner,
                    call.watch(store.apply(Operation.TAKE, List.of(new Charge(owner, PROBE, 1)), call.forStore())));
            // A client that has never connected blocks in every call while it tries, and once a round is enough.
            if (call.isCompletedExceptionally() && call.elapsed() > timeoutNanos) {
                break;
            }
        }
        failing.clear();
        List<Breaker.Probe> probes = new ArrayList<>();
        sent.forEach((owner, call) -> probes.add(await(owner, call)));
        return probes;
    }

    private Breaker.Probe await(Digest owner, TimedCall call) {
        try {
            Waiter.join(call);
            return new Breaker.Probe(serverOf(owner), null);
        } catch (StoreException failure) {
            int server = serverOf(owner);
            failing.putIfAbsent(server, owner);
            return new Breaker.Probe(server, failure);
        }
    }

    private int serverOf(Digest owner) {
        return breaker.hasReached() ? store.serverOf(owner) : 0;
    }

    private boolean isUnreached() {
        return breaker.state() == StoreState.DOWN && !breaker.hasReached();
    }
}
