package dev.ratelimit.internal.engine;

import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.support.SparseLog;
import dev.ratelimit.internal.support.Threads;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;

/** Keeps the permits of running calls alive in the store. It has a thread only while there are some. */
final class Leases {

    // A lease survives two renewals that fail.
    private static final long RENEWAL_MILLIS = Limit.PERMIT_LEASE_MILLIS / 4;
    private static final int MOST_PER_CALL = 100;
    private static final SparseLog LOG = new SparseLog(Leases.class);

    private final Buckets buckets;
    private final Set<Lease> running = ConcurrentHashMap.newKeySet();
    private final AtomicBoolean scheduled = new AtomicBoolean();
    private final Executor later = Threads.later("leases", RENEWAL_MILLIS);

    /** One call's permit. It does not keep its holder in memory, so that one which is never released is noticed. */
    final class Lease extends WeakReference<Object> {

        private final Charge permit;

        private Lease(Object holder, Charge permit) {
            super(holder);
            this.permit = permit;
        }

        /** The charge that gives the permit back. Empty after the first call. */
        List<Charge> end() {
            return running.remove(this) ? List.of(permit.negated()) : List.of();
        }
    }

    Leases(Buckets buckets) {
        this.buckets = buckets;
    }

    /** Takes the charge that renews the permit. */
    Lease begin(Object holder, Charge permit) {
        Lease lease = new Lease(holder, permit);
        running.add(lease);
        schedule();
        return lease;
    }

    void renew() {
        Iterator<Lease> leases = running.iterator();
        while (leases.hasNext()) {
            List<Lease> some = new ArrayList<>();
            while (leases.hasNext() && some.size() < MOST_PER_CALL) {
                some.add(leases.next());
            }
            send(some.stream().filter(lease -> !isAbandoned(lease)).map(lease -> lease.permit));
            // A call that ended meanwhile may have given its permits back before the renewal put them in again.
            send(some.stream().filter(lease -> !running.contains(lease)).map(lease -> lease.permit.negated()));
        }
    }

    private boolean isAbandoned(Lease lease) {
        if (lease.get() != null || !running.remove(lease)) {
            return false;
        }
        LOG.once(
                "abandoned",
                "A permit was never given back. Call release() on the Decision that tryAcquire returns, or use RateLimiter.call.");
        return true;
    }

    private void send(Stream<Charge> charges) {
        List<Charge> all = charges.toList();
        if (!all.isEmpty()) {
            buckets.await(Operation.ADJUST, all);
        }
    }

    private void schedule() {
        if (!scheduled.get() && !running.isEmpty() && scheduled.compareAndSet(false, true)) {
            later.execute(() -> {
                try {
                    renew();
                } finally {
                    scheduled.set(false);
                    schedule();
                }
            });
        }
    }
}
