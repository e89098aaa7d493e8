package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.internal.engine.WaitingRoom;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.test.context.TestPropertySource;

/** Run by the {@code jdk25} profile, with a single carrier thread. */
@TestPropertySource(properties = "spring.threads.virtual.enabled=true")
class VirtualThreadsOnJdk25 extends RunningApi {

    @Test
    void parallelRequestsGetExactlyTheLimit() {
        List<HttpResponse<String>> replies =
                start(200, "/filtered").stream().map(CompletableFuture::join).toList();

        assertThat(Runtime.version().feature()).isEqualTo(25);
        assertThat(replies).filteredOn(reply -> reply.statusCode() == 429).hasSize(140);
        assertThat(replies)
                .filteredOn(reply -> reply.statusCode() == 200)
                .hasSize(60)
                .allMatch(reply -> reply.body().startsWith("VirtualThread"));
    }

    @Test
    void requestThatWaitsForItsTurnHoldsUpNoOther(@Autowired WaitingRoom room) {
        assertThat(status("/waiting")).isEqualTo(200);
        CompletableFuture<?> waiting = get("/waiting");
        await().atMost(Duration.ofSeconds(20)).until(() -> room.waiting() == 1);

        assertThat(status("/annotated")).isEqualTo(200);
        assertThat(status("/annotated")).isEqualTo(429);
        assertThat(waiting).isNotDone();
    }

    private List<CompletableFuture<HttpResponse<String>>> start(int requests, String path) {
        return Stream.generate(() -> get(path)).limit(requests).toList();
    }
}
