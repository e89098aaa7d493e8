package dev.ratelimit.internal.http.usage;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.memory.MemoryStore;
import dev.ratelimit.internal.text.Periods;
import dev.ratelimit.internal.usage.Usages;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.springframework.http.CacheControl;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;

/**
 * Answers at {@code usage-path}. It is served as a route of Spring's, so the application's filters, interceptors and CORS
 * settings cover it like any other. The JSON is written here, so that the application's own mapper cannot rename a
 * field; names of rules and plans need no escaping.
 */
public final class UsageAnswers {

    private static final int MOST_KEPT = 10_000;
    private static final BucketSpec READS_FROM_ONE_ADDRESS =
            BucketSpec.of("usage", Algorithm.TOKEN_BUCKET, new Limit(100, 1000, 100));

    private final Usages usages;

    private final boolean storeIsShared;
    private final MemoryStore reads = new MemoryStore(MOST_KEPT, Clock.systemUTC());
    // Futures, so that those who ask during a read wait for it without holding up the cache.
    private final Cache<Asker, CompletableFuture<Answer>> recent = Caffeine.newBuilder()
            .maximumSize(MOST_KEPT)
            .expireAfterWrite(Duration.ofSeconds(1))
            .executor(Runnable::run)
            .build();

    private record Asker(Digest key, String plan, Digest account) {}

    private record Answer(HttpStatus status, String json) {

        static Answer problem(HttpStatus status, String detail) {
            return new Answer(
                    status,
                    "{\"type\":\"about:blank\",\"title\":\"%s\",\"status\":%s,\"detail\":\"%s\"}"
                            .formatted(status.getReasonPhrase(), status.value(), detail));
        }
    }

    public UsageAnswers(Usages usages, boolean storeIsShared) {
        this.usages = usages;

        this.storeIsShared = storeIsShared;
    }

    /** Blocks for the store. */
    public ResponseEntity<byte[]> to(Call call) {
        Answer answer = answer(call);
        ResponseEntity.BodyBuilder response =
                ResponseEntity.status(answer.status()).cacheControl(CacheControl.noStore());
        if (answer.status().isError()) {
            response.contentType(MediaType.APPLICATION_PROBLEM_JSON).header(HttpHeaders.RETRY_AFTER, "1");
        } else {
            response.contentType(MediaType.APPLICATION_JSON);
        }
        return response.body(answer.json().getBytes(UTF_8));
    }

    private Answer answer(Call call) {
        if (!storeIsShared) {
            return read(call);
        }
        Asker asker = new Asker(
                call.caller().key().digest(),
                call.caller().plan().id(),
                call.caller().asAccount().key().digest());
        CompletableFuture<Answer> own = new CompletableFuture<>();
        CompletableFuture<Answer> earlier = recent.asMap().putIfAbsent(asker, own);
        return (earlier != null ? earlier : own.completeAsync(() -> readWithinBudget(call), Runnable::run)).join();
    }

    /** Invented ids would each miss the cache. */
    private Answer readWithinBudget(Call call) {
        Charge one = new Charge(call.address().digest(), READS_FROM_ONE_ADDRESS, 1);
        return Reading.allFit(reads.run(Operation.TAKE, List.of(one)))
                ? read(call)
                : Answer.problem(HttpStatus.TOO_MANY_REQUESTS, "This address asks for usage too often.");
    }

    private Answer read(Call call) {
        try {
            String limits = usages.of(call).stream().map(UsageAnswers::json).collect(Collectors.joining(","));
            return new Answer(
                    HttpStatus.OK,
                    "{\"plan\":\"%s\",\"limits\":[%s]}"
                            .formatted(call.caller().plan().name(), limits));
        } catch (StoreException away) {
            return Answer.problem(HttpStatus.SERVICE_UNAVAILABLE, "Usage cannot be read right now.");
        }
    }

    private static String json(Usages.Line line) {
        return "{\"rule\":\"%s\",\"limit\":\"%s\",\"used\":%s,\"remaining\":%s,\"reset\":%s%s}"
                .formatted(
                        line.rule(),
                        line.limit(),
                        line.used(),
                        line.remaining(),
                        Periods.seconds(line.resetAtMillis()),
                        line.ofAccount() ? ",\"scope\":\"account\"" : "");
    }
}
