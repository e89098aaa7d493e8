package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.overload.Monitor;
import dev.ratelimit.testing.Wait;
import java.io.IOException;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.context.annotation.Bean;
import org.springframework.http.client.ReactorResourceFactory;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.reactive.config.PathMatchConfigurer;
import org.springframework.web.reactive.config.WebFluxConfigurer;
import reactor.core.publisher.Mono;

/** Overload protection on Netty, in front of a pool of one connection. */
@ExtendWith(Hound.class)
class OverloadTest {

    @RestController
    static class Loans implements WebFluxConfigurer {
        private CompletableFuture<String> last = CompletableFuture.completedFuture("");

        @GetMapping("/loans/{id}")
        synchronized Mono<String> loan() {
            last = last.thenCompose(
                    free -> Mono.delay(Duration.ofMillis(50)).thenReturn("loan").toFuture());
            return Mono.fromFuture(last, true);
        }

        @Override
        public void configurePathMatching(PathMatchConfigurer paths) {
            paths.setUseCaseSensitiveMatch(false);
        }

        /** Otherwise this application would stop the others' event loops when it ends. */
        @Bean
        ReactorResourceFactory ownEventLoops() {
            ReactorResourceFactory resources = new ReactorResourceFactory();
            resources.setUseGlobalResources(false);
            resources.setShutdownQuietPeriod(Duration.ZERO);
            return resources;
        }
    }

    @Test
    void shedsWithoutBlockingAndForgetsCallersWhoLeave() throws IOException {
        List<String> properties = List.of(
                "ratelimit.overload.enabled=true",
                "ratelimit.overload.exclude=/loans/urgent",
                "ratelimit.client.plan-from=authority:ROLE_");
        try (Instance app = OnWebFlux.start(properties, Loans.class)) {
            Monitor monitor = app.bean(Monitor.class);
            assertThat(app.statuses(40, "/loans/1")).containsOnly(200);
            Queue<Instance.Reply> replies = new ConcurrentLinkedQueue<>();
            List<CompletableFuture<?>> sent = new ArrayList<>();

            Wait.until("requests are shed", () -> {
                // By their number and not by a rate, which a slow machine might not reach.
                for (int i = 0; i < 10 && sent.size() - replies.size() < 150; i++) {
                    sent.add(app.begin("GET", "/loans/2", "").thenAccept(replies::add));
                }
                return replies.stream().anyMatch(reply -> reply.status() == 503);
            });
            for (int i = 0; i < 5; i++) {
                Socket leaving = app.open("/loans/3");
                leaving.close();
            }
            List<CompletableFuture<Instance.Reply>> excluded = Stream.generate(
                            () -> app.begin("GET", "/loans/URGENT", ""))
                    .limit(10)
                    .toList();
            sent.forEach(CompletableFuture::join);

            assertThat(excluded)
                    .as("an exclusion matches as the controllers do")
                    .allMatch(reply -> reply.join().status() == 200);
            assertThat(replies).extracting(Instance.Reply::status).containsOnly(200, 503);
            assertThat(replies).filteredOn(reply -> reply.status() == 503).allSatisfy(reply -> {
                assertThat(reply.header("Retry-After")).matches("[1-5]");
                assertThat(reply.body()).contains("#temporary-reduced-capacity", "[\"overload\"]");
            });
            Wait.until("the limit is lifted", () -> monitor.limit() == 0);
            assertThat(app.get("/loans/4").status()).isEqualTo(200);
        }
    }
}
