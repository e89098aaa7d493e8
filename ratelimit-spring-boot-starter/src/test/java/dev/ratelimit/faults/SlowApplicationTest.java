package dev.ratelimit.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.testing.RedisProcess;
import dev.ratelimit.testing.ServerJvm;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A healthy Redis and the default timeout, under an application that is cold, short of CPU, or paused. */
@Tag("servers")
class SlowApplicationTest {

    private static final int BURST = 100;

    // A request waits 15 s for a slow JVM and no longer. On a busy machine a tenth of the CPU can need more than that.
    private static final Duration LONGEST_QUOTA = Duration.ofSeconds(10);

    private final HttpClient http =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    static final class Instance {
        public static void main(String[] properties) throws IOException {
            ServerJvm.serve(Site.start(properties).app().port());
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"redis", "proxy-manager"})
    void limitsStayExactAndRedisIsNotBlamed(String store) throws IOException {
        try (RedisProcess redis = RedisProcess.start();
                ServerJvm server = new ServerJvm(
                        "-XX:TieredStopAtLevel=1",
                        Instance.class.getName(),
                        "ratelimit.redis.url=" + redis.url(),
                        "ratelimit.store=" + store)) {
            runFirst(redis);
            List<CompletableFuture<Integer>> open = burst(server, "open", () -> "one-client");
            List<CompletableFuture<Integer>> closed = burst(server, "closed", Site::newClient);
            Instant quotaEnds = Instant.now().plus(LONGEST_QUOTA);
            while (!Stream.concat(open.stream(), closed.stream()).allMatch(CompletableFuture::isDone)
                    && Instant.now().isBefore(quotaEnds)) {
                server.pause(Duration.ofMillis(200));
                LockSupport.parkNanos(Duration.ofMillis(20).toNanos());
            }
            assertThat(statuses(closed))
                    .as("cold, under a CPU quota: %s", server.output())
                    .containsOnly(200);
            assertThat(statuses(open)).containsOnly(200, 429);
            assertThat(Collections.frequency(statuses(open), 200)).isEqualTo(Site.LIMIT);

            for (int pause = 0; pause < 3; pause++) {
                List<CompletableFuture<Integer>> underWay = burst(server, "closed", Site::newClient);
                CompletableFuture.anyOf(underWay.toArray(CompletableFuture[]::new))
                        .join();
                server.pause(Duration.ofMillis(300));
                assertThat(statuses(underWay)).as("warm, through a pause").containsOnly(200);
            }
            assertThat(server.output()).doesNotContain("unavailable");
        }
    }

    /**
     * On shared cores Redis queues behind the application's hundreds of threads, at times for longer than the timeout,
     * and is then not the healthy Redis that this test is about. Only a privileged user can raise its priority.
     */
    private static void runFirst(RedisProcess redis) throws IOException {
        new ProcessBuilder("renice", "-n", "-19", "-p", redis.info("process_id"))
                .start()
                .onExit()
                .join();
    }

    private List<CompletableFuture<Integer>> burst(ServerJvm server, String rule, Supplier<String> clients) {
        List<CompletableFuture<Integer>> replies = new ArrayList<>();
        for (int i = 0; i < BURST; i++) {
            HttpRequest request = HttpRequest.newBuilder(URI.create(server.url() + "/" + rule))
                    .header("X-Key", clients.get())
                    .timeout(Duration.ofMinutes(2))
                    .build();
            replies.add(http.sendAsync(request, HttpResponse.BodyHandlers.discarding())
                    .thenApply(HttpResponse::statusCode));
        }
        return replies;
    }

    private static List<Integer> statuses(List<CompletableFuture<Integer>> replies) {
        return replies.stream().map(CompletableFuture::join).toList();
    }
}
