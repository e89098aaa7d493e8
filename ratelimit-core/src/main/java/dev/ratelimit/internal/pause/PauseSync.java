package dev.ratelimit.internal.pause;

import dev.ratelimit.internal.redis.LuaScript;
import dev.ratelimit.internal.redis.RedisLink;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.support.Notices;
import dev.ratelimit.internal.support.SparseLog;
import dev.ratelimit.internal.support.Threads;
import java.time.Clock;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import org.redisson.api.RScript;
import org.redisson.client.codec.StringCodec;

/**
 * Keeps a table in step with Redis: at once when an instance says so, and by polling in case that is not heard. An
 * instance that is idle and hears its notices polls only now and then.
 */
final class PauseSync {

    private static final String TOPIC = "pauses";
    private static final long POLL_MILLIS = 2000;
    private static final int IDLE_POLLS_SKIPPED = 15;
    // Some services refuse a command with 4,000 arguments.
    private static final int MOST_PER_CALL = 1000;
    private static final long REST_MILLIS = 50;
    private static final int PAUSES_PER_MILLI_OF_REST = 20;

    private final PauseTable table;
    private final LuaScript script;
    private final RedisLink redis;
    private final String key;
    private final Notices notices;
    private final BooleanSupplier reachable;
    private final Clock clock;
    private final SparseLog log = new SparseLog(PauseSync.class);
    private final Semaphore news = new Semaphore(0);
    private final CompletableFuture<Void> firstRead = new CompletableFuture<>();
    private final Thread thread = Threads.daemons("pauses").newThread(this::watch);
    // Changes when Redis loses its data, which tells a lost pause from a lifted one.
    private String epoch = "";
    private volatile boolean used;

    PauseSync(PauseTable table, RedisLink redis, String key, Notices notices, BooleanSupplier reachable, Clock clock) {
        this.table = table;
        this.redis = redis;
        this.key = key;
        this.notices = notices;
        this.reachable = reachable;
        this.clock = clock;
        script = new LuaScript(redis, StringCodec.INSTANCE, PauseSync.class, "pauses.lua");
        notices.on(TOPIC, text -> soon());
        notices.onGap(this::use);
        thread.start();
    }

    Future<?> firstRead() {
        return firstRead;
    }

    void soon() {
        if (news.availablePermits() == 0) {
            news.release();
        }
    }

    /** Keeps the next poll from being skipped. */
    void use() {
        // Read first, so that requests do not all write to the same memory.
        if (!used) {
            used = true;
        }
    }

    /** Blocks, and throws if Redis does not answer. */
    void lift(Collection<String> names) {
        if (!reachable.getAsBoolean()) {
            throw new StoreException(StoreException.Kind.ERROR, "Redis cannot be reached, so the pause stays");
        }
        exchange(names);
    }

    void close() {
        thread.interrupt();
    }

    private void watch() {
        try {
            boolean told = false;
            while (true) {
                boolean inStep = reachable.getAsBoolean() && tryExchange(told);
                // Each exchange reads every pause, so the more there are, the more changes it should gather.
                Thread.sleep(REST_MILLIS + table.names().size() / PAUSES_PER_MILLI_OF_REST);
                told = firstRead.isDone() && awaitNews(inStep);
            }
        } catch (InterruptedException closed) {
            Thread.currentThread().interrupt();
        }
    }

    /** False when it is time to poll instead. */
    private boolean awaitNews(boolean inStep) throws InterruptedException {
        for (int skipped = 0; !news.tryAcquire(POLL_MILLIS, TimeUnit.MILLISECONDS); skipped++) {
            // A connection can die in silence, so an instance that has work to do does not rely on notices.
            if (!inStep || used || !table.isEmpty() || !notices.areHeard() || skipped == IDLE_POLLS_SKIPPED) {
                used = false;
                return false;
            }
        }
        return true;
    }

    private boolean tryExchange(boolean told) {
        try {
            // An application that never pauses costs Redis no more than this question.
            if (told
                    || !table.isEmpty()
                    || redis.await(() -> redis.client().getBucket(key).isExistsAsync())) {
                exchange(List.of());
            }
            firstRead.complete(null);
            return true;
        } catch (RuntimeException e) {
            firstRead.complete(null);
            if (!table.unsent().isEmpty()) {
                log.failure("Sharing a pause", e, "It holds on this instance, and will be sent again.");
            }
            return false;
        }
    }

    /** Sends what is new here, and reads everything. One at a time, so that an old reply never undoes a newer one. */
    private synchronized void exchange(Collection<String> lifted) {
        Map<String, Long> unsent = table.unsent().entrySet().stream()
                .limit(MOST_PER_CALL)
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
        List<String> arguments = new ArrayList<>(List.of(UUID.randomUUID().toString()));
        long now = clock.millis();
        unsent.forEach((name, end) -> arguments.addAll(List.of(name, Long.toString(Math.max(1, end - now)))));
        lifted.forEach(name -> arguments.addAll(List.of(name, "0")));
        List<String> reply = redis.await(() -> script.run(RScript.ReturnType.LIST, List.of(key), arguments.toArray()));

        table.remove(lifted);
        table.sent(unsent);
        if (unsent.size() == MOST_PER_CALL) {
            soon();
        }
        if (!reply.get(0).equals(epoch) && !epoch.isEmpty()) {
            table.sendAgain();
            soon();
        }
        epoch = reply.get(0);
        Map<String, Long> shared = new HashMap<>();
        for (int i = 1; i < reply.size(); i += 2) {
            shared.put(reply.get(i), Long.valueOf(reply.get(i + 1)));
        }
        table.adopt(shared);
        if (arguments.size() > 1) {
            notices.send(TOPIC, "");
        }
    }
}
