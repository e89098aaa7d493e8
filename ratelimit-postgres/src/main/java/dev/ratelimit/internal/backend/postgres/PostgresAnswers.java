package dev.ratelimit.internal.backend.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.store.SharedAnswers;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.internal.store.memory.EncodedBuckets.Value;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.BiFunction;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/** The lookup's answers, beside their owners' buckets. A value is when it was asked for, when it changed, and the text. */
final class PostgresAnswers implements SharedAnswers {

    private static final long KEPT_MILLIS = Duration.ofDays(400).toMillis();
    private static final int HEAD_BYTES = 2 * Long.BYTES;

    private final PostgresStore store;
    private final StoreKeys keys;
    private final Duration patience;
    private final BooleanSupplier reachable;

    /** {@code changedAt} is zero until the application says that it has changed. */
    private record Answer(String text, long askedAt, long changedAt) {
        static final Answer NONE = new Answer("", 0, 0);
    }

    PostgresAnswers(PostgresStore store, StoreKeys keys, Duration patience, BooleanSupplier reachable) {
        this.store = store;
        this.keys = keys;
        this.patience = patience;
        this.reachable = reachable;
    }

    @Override
    public CompletableFuture<Optional<Stored>> read(Digest client, List<String> months) {
        List<String> monthKeys =
                months.stream().map(name -> keys.key(client, name)).toList();
        return submit(client, monthKeys, (batch, answer) -> {
                    long now = batch.now();
                    if (answer.text.isEmpty()) {
                        return Optional.of(new Stored("", 0, null))
                                .filter(served -> monthKeys.stream()
                                        .anyMatch(key -> batch.get(key).expiresAt() > now));
                    }
                    Long changeAge = answer.changedAt == 0 ? null : Long.valueOf(Math.max(0, now - answer.changedAt));
                    return Optional.of(new Stored(answer.text, Math.max(0, now - answer.askedAt), changeAge));
                })
                .exceptionally(failure -> Optional.empty());
    }

    @Override
    public Future<?> write(Digest client, String text, long ageMillis) {
        long calledAt = System.nanoTime();
        return submit(client, List.of(), (batch, old) -> {
            // Without the wait for its batch, it could pass for later than a change that came meanwhile.
            long askedAt = batch.now() - ageMillis - TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - calledAt);
            if (askedAt >= old.askedAt && !(text.isEmpty() && old.text.isEmpty())) {
                put(batch, client, new Answer(text, askedAt, old.changedAt), false);
            }
            return true;
        });
    }

    @Override
    public CompletableFuture<Boolean> outdate(Digest client) {
        return submit(client, List.of(), (batch, old) -> {
            if (!old.text.isEmpty()) {
                put(batch, client, new Answer(old.text, old.askedAt, batch.now()), true);
            }
            return true;
        });
    }

    private <T> CompletableFuture<T> submit(Digest client, List<String> others, BiFunction<Batch, Answer, T> work) {
        if (!reachable.getAsBoolean()) {
            return CompletableFuture.failedFuture(StoreException.timeout());
        }
        String key = keys.key(client, StoreKeys.ANSWER);
        return store.submit(
                Stream.concat(Stream.of(key), others.stream()).toList(),
                store.waitClock().now() + patience.toNanos(),
                false,
                batch -> work.apply(batch, decode(batch.get(key), batch.now())));
    }

    private static Answer decode(Value value, long now) {
        byte[] bytes = value.bytes();
        if (value.expiresAt() <= now || bytes.length < HEAD_BYTES) {
            return Answer.NONE;
        }
        ByteBuffer head = ByteBuffer.wrap(bytes);
        return new Answer(
                new String(bytes, HEAD_BYTES, bytes.length - HEAD_BYTES, UTF_8), head.getLong(), head.getLong());
    }

    private void put(Batch batch, Digest client, Answer answer, boolean durable) {
        byte[] text = answer.text.getBytes(UTF_8);
        ByteBuffer bytes = ByteBuffer.allocate(HEAD_BYTES + text.length)
                .putLong(answer.askedAt)
                .putLong(answer.changedAt)
                .put(text);
        batch.put(
                keys.key(client, StoreKeys.ANSWER),
                text.length == 0 ? Value.ABSENT : new Value(bytes.array(), answer.askedAt + KEPT_MILLIS),
                durable);
    }
}
