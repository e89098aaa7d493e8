package dev.ratelimit.internal.redis;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.store.SharedAnswers;
import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.internal.support.Threads;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.redisson.client.codec.StringCodec;

/** The lookup's answers in Redis, one key for each client. */
@SuppressWarnings("FutureReturnValueIgnored") // An answer that is not stored is stored after the next lookup.
final class RedisAnswers implements SharedAnswers {

    private final RedisLink redis;
    private final LuaScript script;
    private final StoreKeys keys;
    private final BooleanSupplier reachable;
    private final Runnable onWrite;

    private final Executor later = Threads.later("answers", 200);
    private final AtomicBoolean looking = new AtomicBoolean();
    private volatile @Nullable Digest witness;

    /** Redis is left alone while it is not {@code reachable}. */
    public RedisAnswers(RedisLink redis, StoreKeys keys, BooleanSupplier reachable, Runnable onWrite) {
        script = LuaScript.pipelined(redis, StringCodec.INSTANCE, "clock.lua", "answers.lua");
        this.redis = redis;
        this.keys = keys;
        this.reachable = reachable;
        this.onWrite = onWrite;
    }

    @Override
    public CompletableFuture<Optional<Stored>> read(Digest client, List<String> months) {
        return run(client, "read", "", 0, months.toArray(String[]::new))
                .thenApply(reply -> reply.size() < 4
                        ? Optional.<Stored>empty()
                        : Optional.of(new Stored(
                                reply.get(1),
                                Long.parseLong(reply.get(2)),
                                reply.get(3).isEmpty() ? null : Long.valueOf(reply.get(3)))))
                .exceptionally(failure -> Optional.empty());
    }

    @Override
    public Future<?> write(Digest client, String text, long ageMillis) {
        onWrite.run();
        return run(client, "write", text, ageMillis)
                .thenAccept(reply -> witness = reply.isEmpty() || text.isEmpty() ? witness : client);
    }

    @Override
    public void onLoss(Runnable action) {
        redis.onPossibleDataLoss(() -> {
            if (witness != null && !looking.getAndSet(true)) {
                later.execute(() -> lookForLoss(action));
            }
        });
    }

    /** One answer stands for all: if the latest is gone, Redis has come back without it. */
    private void lookForLoss(Runnable action) {
        CompletableFuture<List<String>> reply = run(Objects.requireNonNull(witness), "read", "", 0);
        if (!Threads.completes(reply, redis.commandTimeout().toNanos())
                || reply.join().isEmpty()) {
            if (!redis.isClosed()) {
                later.execute(() -> lookForLoss(action));
            }
            return;
        }
        looking.set(false);
        if (reply.join().size() == 1) {
            action.run();
        }
    }

    @Override
    public CompletableFuture<Boolean> outdate(Digest client) {
        return run(client, "outdate", "", 0).thenApply(reply -> !reply.isEmpty());
    }

    private CompletableFuture<List<String>> run(
            Digest client, String operation, String text, long ageMillis, String... months) {
        if (!reachable.getAsBoolean()) {
            return CompletableFuture.completedFuture(List.of());
        }
        List<Object> names = Stream.concat(Stream.of(StoreKeys.ANSWER), Stream.of(months))
                .<Object>map(name -> keys.key(client, name))
                .toList();
        String nonce = Long.toString(ThreadLocalRandom.current().nextLong());
        return script.<Object>run(names, operation, "", nonce, text, Long.toString(ageMillis))
                .thenApply(reply -> {
                    // After a proxy loses a reply, the next one on that connection is taken for it.
                    if (!(reply instanceof List<?> items && !items.isEmpty() && nonce.equals(items.get(0)))) {
                        redis.internals().closePipelines();
                        return List.of();
                    }
                    return items.stream().map(String::valueOf).toList();
                });
    }
}
