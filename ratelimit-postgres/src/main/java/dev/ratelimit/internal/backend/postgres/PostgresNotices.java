package dev.ratelimit.internal.backend.postgres;

import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.support.NoticeHandlers;
import dev.ratelimit.internal.support.Poller;
import dev.ratelimit.internal.support.Threads;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Notices as numbered rows, which every instance polls for. LISTEN would not work through PgBouncer. */
final class PostgresNotices extends NoticeHandlers {

    private static final long POLL_MILLIS = 250;
    private static final long KEPT_MILLIS = 60_000;
    private static final int MOST_AT_ONCE = 2000;
    private static final int MOST_UNSENT = 100_000;
    private static final long LAST_POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    private final Background background;
    private final String key;
    private final BooleanSupplier reachable;
    private final BlockingQueue<String> unsent = new LinkedBlockingQueue<>(MOST_UNSENT);
    private final Poller poller = new Poller("notices", woken -> poll());
    private final CompletableFuture<Void> stopped = new CompletableFuture<>();
    private volatile boolean closing;
    private @Nullable String lastRead;
    private long readAt;

    /** The database is left alone while it is not {@code reachable}. */
    PostgresNotices(Background background, String prefix, BooleanSupplier reachable) {
        this.background = background;
        this.reachable = reachable;
        key = prefix + ":notices";
        poller.start();
    }

    @Override
    public void send(String topic, String text) {
        if (reachable.getAsBoolean() && unsent.offer(topic + " " + text)) {
            poller.wake();
        }
    }

    /** Sends what is left, if that can be done quickly. */
    @Override
    public void close() {
        closing = true;
        poller.wake();
        if (!unsent.isEmpty() && reachable.getAsBoolean()) {
            Threads.completes(stopped, LAST_POLL_NANOS);
        }
        poller.close();
    }

    private long poll() {
        boolean arriving = reachable.getAsBoolean() && tryExchange();
        if (!arriving && areArriving()) {
            noteGap(false);
        }
        if (closing && (unsent.isEmpty() || !arriving)) {
            stopped.complete(null);
        }
        // Asking whether the store has been reached costs nothing.
        return arriving && !unsent.isEmpty()
                ? 0
                : lastRead == null && !reachable.getAsBoolean() ? POLL_MILLIS / 10 : POLL_MILLIS;
    }

    private boolean tryExchange() {
        try {
            if (lastRead == null) {
                lastRead = background.call(transaction -> latest(new Hash(transaction, key)));
            }
            List<String> some = unsent.stream().limit(MOST_AT_ONCE).toList();
            if (!some.isEmpty()) {
                background.call(transaction -> write(new Hash(transaction, key), some));
                some.forEach(sent -> unsent.remove());
            }
            read(lastRead);
            return true;
        } catch (StoreException away) {
            return false;
        }
    }

    private void read(String after) {
        Map<String, Hash.Row> rows = background.call(
                transaction -> new Hash(transaction, key).select("AND field > ? ORDER BY field", after));
        // After a long pause of this JVM, some may have expired unread.
        if (!areArriving() || System.nanoTime() - readAt > TimeUnit.MILLISECONDS.toNanos(KEPT_MILLIS / 2)) {
            noteGap(true);
        }
        readAt = System.nanoTime();
        rows.forEach((number, row) -> {
            lastRead = number;
            receive(row.value());
        });
    }

    /** Under the lock, so that numbers are committed in order. They start from the time, and so rise after any loss. */
    private long write(Hash hash, List<String> messages) {
        hash.transaction().lock(List.of(key));
        long last = Long.parseLong(latest(hash));
        long now = hash.transaction().now();
        long number = Math.max(last, now * 1000);
        Map<String, Hash.Row> rows = new HashMap<>();
        for (String message : messages) {
            rows.put(Long.toString(++number), new Hash.Row(message, 0, now + KEPT_MILLIS));
        }
        hash.put(rows);
        return number;
    }

    private static String latest(Hash hash) {
        return hash.select("ORDER BY field DESC LIMIT 1").keySet().stream()
                .findFirst()
                .orElse("0");
    }
}
