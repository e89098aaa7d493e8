package dev.ratelimit.internal.backend.postgres;

import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.support.Poller;
import dev.ratelimit.internal.support.SparseLog;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;

/** Deletes the rows that have expired. One instance at a time goes through the tables, a few pages in each statement. */
final class Sweeper implements AutoCloseable {

    private static final SparseLog LOG = new SparseLog(Sweeper.class);
    private static final List<String> TABLES = List.of("ratelimit.ratelimit_buckets", "ratelimit.ratelimit_records");
    private static final String CLAIM = "_sweep";
    private static final long TRY_MILLIS = 15_000;
    // A caller who is soon back finds their row, and updating it is cheaper than making another.
    private static final long GRACE_MILLIS = 30_000;
    private static final int PAGES_AT_ONCE = 128;
    private static final long REST_MILLIS = 10;

    private final Background background;
    private final BooleanSupplier reachable;
    private final Poller poller = new Poller("sweep", woken -> poll());
    private boolean due;
    private int failures;

    Sweeper(Background background, BooleanSupplier reachable) {
        this.background = background;
        this.reachable = reachable;
        poller.start();
    }

    /** Sweeps unless some instance has lately, and says whether it did. */
    boolean sweepUnlessDone() throws InterruptedException {
        if (!background.call(Sweeper::claim)) {
            return false;
        }
        for (String table : TABLES) {
            long pages = background.call(transaction -> pages(transaction, table));
            for (long page = 0; page < pages; page += PAGES_AT_ONCE) {
                long from = page;
                background.call(transaction -> sweep(transaction, table, from));
                Thread.sleep(REST_MILLIS);
            }
        }
        return true;
    }

    @Override
    public void close() {
        poller.close();
    }

    private long poll() throws InterruptedException {
        try {
            if (due && reachable.getAsBoolean() && sweepUnlessDone()) {
                failures = 0;
            }
        } catch (StoreException e) {
            // One failure may be the start of an outage, which has the circuit breaker's warning.
            if (++failures > 2 && poller.isRunning()) {
                LOG.once("sweep", "Ended buckets cannot be deleted, so their table grows: {}", e.reason());
            }
        }
        due = true;
        return TRY_MILLIS;
    }

    /** A large table is swept less often, so that sweeping takes a small part of the time whatever its size. */
    private static boolean claim(Transaction transaction) {
        transaction.lock(List.of(CLAIM));
        Hash claim = new Hash(transaction, CLAIM);
        boolean free = claim.all().isEmpty();
        if (free) {
            long millis = Math.max(GRACE_MILLIS, pages(transaction, TABLES.get(0)));
            claim.put(Map.of("", new Hash.Row("", 0, transaction.now() + millis)));
        }
        return free;
    }

    private static long pages(Transaction transaction, String table) {
        return transaction.one(
                "SELECT pg_relation_size('" + table + "') / current_setting('block_size')::int", row -> row.getLong(1));
    }

    /** It takes no key's lock and waits for no row. An expired row reads as absent, so nobody misses one. */
    private static long sweep(Transaction transaction, String table, long page) {
        transaction.lock(List.of());
        transaction.later(
                """
                DELETE FROM %1$s WHERE ctid = ANY (ARRAY (
                  SELECT ctid FROM %1$s WHERE ctid >= ?::tid AND ctid < ?::tid AND expires_at < ? FOR UPDATE SKIP LOCKED))""".formatted(table),
                "(" + page + ",0)",
                "(" + (page + PAGES_AT_ONCE) + ",0)",
                transaction.now() - GRACE_MILLIS);
        return page;
    }
}
