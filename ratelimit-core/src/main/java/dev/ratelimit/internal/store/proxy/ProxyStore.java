package dev.ratelimit.internal.store.proxy;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSpec.Field;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.Steps;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.internal.store.WaitClock;
import dev.ratelimit.internal.support.Causes;
import dev.ratelimit.internal.support.Threads;
import dev.ratelimit.internal.support.Waiter;
import dev.ratelimit.internal.text.InvalidSettingException;
import io.github.bucket4j.distributed.proxy.ProxyManager;
import io.github.bucket4j.distributed.versioning.BackwardCompatibilityException;
import java.io.EOFException;
import java.nio.BufferUnderflowException;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/**
 * Buckets in a Bucket4j proxy manager. It charges bucket after bucket, and gives the earlier ones back if a later one
 * refuses. A subclass that knows the manager's driver can add what Bucket4j leaves to that.
 */
public class ProxyStore implements Buckets {

    // Not every backend is asynchronous, and a request must be able to leave at its deadline.
    private static final int THREADS = 64;
    private static final int MOST_WAITING = 10_000;

    private final ProxyManager<String> manager;
    private final StoreKeys keys;
    private final WaitClock clock;
    private final boolean seesReplies;

    private final ExecutorService pool = Threads.boundedPool("proxy", THREADS, MOST_WAITING);
    // Batching needs one object per key, but only while the key is in use.
    private final Cache<String, RemoteBucket> buckets =
            Caffeine.newBuilder().weakValues().executor(Runnable::run).build();

    /** The clock is null if the driver hides its connections, so that nothing tells when it is waiting for a reply. */
    public ProxyStore(ProxyManager<String> manager, StoreKeys keys, @Nullable WaitClock driversClock) {
        this.manager = manager;
        this.keys = keys;
        seesReplies = driversClock != null;
        clock = Objects.requireNonNullElseGet(driversClock, WaitClock::new);
    }

    /** Refuses a rule that needs more than a Bucket4j bucket. */
    public static void check(Rule rule) {
        String otherwise = "The proxy-manager store cannot do that. Set ratelimit.store to redis, or ";
        if (rule.algorithm() != Algorithm.TOKEN_BUCKET && rule.algorithm() != Algorithm.FIXED_WINDOW) {
            throw rule.spec().invalid(Field.ALGORITHM, otherwise + "use token-bucket or fixed-window.");
        }
        for (BucketSpec bucket : rule.buckets()) {
            if (bucket.limit().kind() != Limit.Kind.RATE) {
                throw new InvalidSettingException(
                        "Rule '" + rule.name() + "' has the limit " + bucket.limit() + ".",
                        otherwise + "remove that limit.");
            }
        }
        if (rule.tolerance().signum() > 0) {
            throw new InvalidSettingException(
                    "Rule '" + rule.name() + "' has a tolerance.", otherwise + "remove the tolerance.");
        }
        if (rule.maxWaitMillis() > 0) {
            throw rule.spec().invalid(Field.MAX_WAIT, otherwise + "remove max-wait.");
        }
        if (rule.banMillis() > 0) {
            throw rule.spec().invalid(Field.BAN, otherwise + "remove the ban.");
        }
    }

    @Override
    public CompletableFuture<List<Reading>> apply(Operation operation, List<Charge> charges, StoreDeadline deadline) {
        try {
            return CompletableFuture.supplyAsync(() -> run(operation, charges, deadline.sendBy()), pool);
        } catch (RejectedExecutionException e) {
            return CompletableFuture.failedFuture(
                    pool.isShutdown() ? StoreException.closed() : StoreException.queueFull());
        }
    }

    @Override
    public boolean spansOwners() {
        return false;
    }

    @Override
    public WaitClock waitClock() {
        return clock;
    }

    @Override
    public void clear() {
        throw new IllegalStateException("A ProxyManager cannot list its buckets. Reset clients one by one.");
    }

    @Override
    public void close() {
        pool.shutdownNow();
    }

    /** What the driver's own client would do to a key. */
    protected String storedName(String key) {
        return key;
    }

    protected StoreException explain(Throwable failure) {
        // A driver's message may hold a key, but its code does not.
        return Causes.find(failure, SQLException.class)
                .map(SQLException::getSQLState)
                .map(state -> (state.matches("42P01|42S02") ? "its table is missing" : "its database failed")
                        + " (SQLSTATE " + state + ")")
                .map(reason -> new StoreException(StoreException.Kind.ERROR, reason))
                .orElseGet(() -> StoreException.of(failure));
    }

    private List<Reading> run(Operation operation, List<Charge> charges, long deadline) {
        if (clock.now() - deadline > 0) {
            throw StoreException.timeout();
        }
        CompletableFuture<Void> done = new CompletableFuture<>();
        if (!seesReplies) {
            // The application's own manager hides its connections, so all but this JVM's pauses counts against it.
            clock.runUntil(done, Threads.timer());
        }
        try {
            return Waiter.join(new Steps(
                            charges,
                            charge -> charge,
                            (step, one) -> CompletableFuture.completedFuture(List.of(healing(step, one.get(0)))))
                    .run(operation));
        } catch (RuntimeException e) {
            throw explain(e);
        } finally {
            done.complete(null);
        }
    }

    private Reading healing(Operation operation, Charge charge) {
        String key = storedName(keys.bucket(charge));
        try {
            return send(operation, charge, key);
        } catch (RuntimeException e) {
            if (Causes.of(e).noneMatch(ProxyStore::meansNotABucket)) {
                throw e;
            }
            // The value could not be read, so nothing was charged.
            manager.removeProxy(key);
            return send(operation, charge, key);
        }
    }

    private Reading send(Operation operation, Charge charge, String key) {
        RemoteBucket bucket = buckets.get(key, absent -> new RemoteBucket(manager, key, charge.spec()));
        return switch (operation) {
            case TAKE -> bucket.take(charge);
            case PEEK -> bucket.peek(charge);
            case ADJUST -> bucket.adjust(charge);
            case RESET -> {
                manager.removeProxy(key);
                yield new Reading(Reading.Status.FITS, charge.spec().limit().capacity(), 0, 0);
            }
        };
    }

    private static boolean meansNotABucket(Throwable cause) {
        return cause instanceof BackwardCompatibilityException
                // Which of these a short value gives depends on the version of Bucket4j.
                || cause instanceof EOFException
                || cause instanceof BufferUnderflowException
                || String.valueOf(cause.getMessage()).startsWith("WRONGTYPE");
    }
}
