package dev.ratelimit.web;

import static dev.ratelimit.web.Setup.awaitLeft;
import static dev.ratelimit.web.Setup.basic;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.Decision;
import dev.ratelimit.DecisionListener;
import dev.ratelimit.app.App;
import dev.ratelimit.app.Reply;
import dev.ratelimit.internal.overload.Monitor;
import dev.ratelimit.testing.Wait;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.servlet.mvc.method.annotation.SseEmitter;

/** On a real server whose database hangs, so that nothing depends on how quick the machine is. */
@ExtendWith(OutputCaptureExtension.class)
class OverloadTest {

    private static final String KEY = "X-API-Key";
    private static final int MOST_STUCK = 100;

    @RestController
    static class Shop implements DecisionListener {
        final AtomicInteger inDatabase = new AtomicInteger();
        final Queue<Decision> heard = new ConcurrentLinkedQueue<>();
        volatile CompletableFuture<Void> database = CompletableFuture.completedFuture(null);

        @GetMapping("/books/{id}")
        String book() {
            inDatabase.incrementAndGet();
            database.join();
            inDatabase.decrementAndGet();
            return "book";
        }

        @GetMapping("/later")
        CompletableFuture<String> later() {
            return database.thenApplyAsync(done -> "later");
        }

        @GetMapping("/events")
        SseEmitter events() throws IOException {
            SseEmitter events = new SseEmitter();
            events.send("event");
            events.complete();
            return events;
        }

        @Override
        public void onDecision(Decision decision) {
            if (decision.rule().equals("overload")) {
                heard.add(decision);
            }
        }
    }

    static class SignIn {
        @Bean
        SecurityFilterChain chain(HttpSecurity http) {
            return http.httpBasic(Customizer.withDefaults()).build();
        }

        @Bean
        UserDetailsService users() {
            return name -> User.withUsername(name)
                    .password("right")
                    .authorities(name.equals("paying") ? "PLAN_PAID" : "NONE")
                    .build();
        }

        @Bean
        PlainPasswords passwords() {
            return new PlainPasswords();
        }
    }

    @Test
    void shedsOnlyTheStarvedRouteAtNoCostToItsCallersAndSaysWhy(CapturedOutput log) {
        try (App app = Setup.with(Shop.class)
                .set("ratelimit.overload.enabled=true", "server.servlet.context-path=/shop")
                .set("ratelimit.overload.critical=/books/urgent", "ratelimit.overload.exclude=/books/excluded")
                .set("ratelimit.client.key=header:" + KEY, "ratelimit.client.members.paid=secret-of-ann")
                .set("management.endpoints.web.exposure.include=health,ratelimit")
                .set("management.endpoint.ratelimit.access=unrestricted")
                .rule("books", "path=/books/**", "limit=1000/h")
                .start()) {
            Shop shop = app.bean(Shop.class);
            assertThat(app.get("/shop/later").body()).isEqualTo("later");
            assertThat(app.get("/shop/events").body()).contains("event");
            List<CompletableFuture<Reply>> stuck = hang(app, "/shop");

            int before = stuck.size();
            List<Reply> shed = new ArrayList<>(List.of(refusal(app, stuck, "/shop/books/1", KEY, "secret-of-ann")));
            int annsStuck = stuck.size() - before;
            shed.add(refusal(app, stuck, "/shop/books/urgent", KEY, "invented"));

            assertThat(shed).allSatisfy(reply -> {
                assertThat(reply.status()).isEqualTo(503);
                assertThat(reply.number("Retry-After")).isBetween(1L, 5L);
                assertThat(reply.body())
                        .contains("#temporary-reduced-capacity", "[\"overload\"]", "The server is overloaded.");
            });
            assertThat(Setup.left(app, "books", "secret-of-ann")).isEqualTo(1000 - annsStuck);
            assertThat(shop.heard).extracting(Decision::outcome).containsOnly(Decision.Outcome.UNAVAILABLE);
            assertThat(Stream.of("paid", "critical")).allMatch(group -> shed(app, group) >= 1);
            assertThat(Stream.of("/other", "/actuator/health", "/actuator/ratelimit"))
                    .allMatch(path -> app.get("/shop" + path).status() == 200);
            assertThat(log.getAll())
                    .contains("has begun to shed requests. When it began, GET /books/{id} took")
                    .doesNotContain("secret-of-ann");

            // An instance stops saying so five seconds after its last refusal.
            Wait.until("the endpoint says whom and why", () -> {
                refusal(app, stuck, "/shop/books/1");
                String said = app.get("/shop/actuator/ratelimit")
                        .json()
                        .at("/instances/0/overload")
                        .asString("");
                return said.contains(" anonymous") && said.contains("Limited: GET /books/{id}");
            });

            stuck.add(reachesDatabase(app, "/shop/books/excluded"));
            for (String mode : List.of("shadow", "off")) {
                assertThat(app.postJson("/shop/actuator/ratelimit", "{\"mode\":\"" + mode + "\"}")
                                .status())
                        .isEqualTo(200);
                stuck.add(reachesDatabase(app, "/shop/books/1"));
            }
            shop.database.complete(null);
            assertThat(stuck).allMatch(reply -> reply.join().status() == 200);
        }
    }

    @Test
    void aCallerWhoIsShedAfterSigningInIsRefundedAndThenKnownBeforeIt() {
        try (App app = Setup.with(Shop.class, SignIn.class)
                .set("ratelimit.overload.enabled=true", "ratelimit.client.plan-from=authority:PLAN_")
                .rule("address", "path=/books/paid", "key=ip", "limit=1000/h")
                .rule("user", "path=/books/paid", "limit=1000/h")
                .startSecured()) {
            List<CompletableFuture<Reply>> stuck = hang(app, "");
            PlainPasswords passwords = app.bean(PlainPasswords.class);

            int before = stuck.size();
            refusal(app, stuck, "/books/paid", basic("paying", "right"));
            refusal(app, stuck, "/books/paid", basic("paying", "right"));

            int letIn = stuck.size() - before;
            assertThat(passwords.checks()).isLessThanOrEqualTo(1 + letIn);
            assertThat(shed(app, "paid")).isEqualTo(2);
            awaitLeft(app, "address", "127.0.0.1", 1000 - letIn);
            awaitLeft(app, "user", "paying", 1000 - letIn);
            assertThat(app.get("/books/paid", basic("paying", "wrong")).status())
                    .isEqualTo(401);
            app.bean(Shop.class).database.complete(null);
            stuck.forEach(CompletableFuture::join);
        }
    }

    @Test
    void mistakesStopStartUp() {
        assertThatThrownBy(
                        () -> Setup.with().set("ratelimit.overload.shadow=true").start())
                .hasStackTraceContaining("overload protection is off unless it is enabled");
        assertThatThrownBy(() -> Setup.with()
                        .set("ratelimit.overload.enabled=true", "ratelimit.overload.plans=gold")
                        .start())
                .hasStackTraceContaining("ratelimit.overload.plans");
        assertThatThrownBy(() -> Setup.with()
                        .set("ratelimit.overload.enabled=true", "ratelimit.overload.critical=/a/{b")
                        .start())
                .hasStackTraceContaining("ratelimit.overload.critical");
    }

    /** Leaves requests stuck in the database, and their route limited. */
    private static List<CompletableFuture<Reply>> hang(App app, String context) {
        Shop shop = app.bean(Shop.class);
        // A route is trusted to be late once it has been known for two seconds.
        long trusted = System.nanoTime() + 2_000_000_000L;
        List<CompletableFuture<Reply>> stuck = new ArrayList<>();
        Wait.until(
                "the route is known",
                () -> app.get(context + "/books/0").status() == 200 && System.nanoTime() > trusted);
        shop.database = new CompletableFuture<>();
        Wait.until("the route is limited", () -> {
            if (stuck.size() < MOST_STUCK) {
                stuck.add(send(app, context + "/books/" + stuck.size()));
            }
            return app.bean(Monitor.class).limit() > 0;
        });
        Stream.of(1, 2, 3).forEach(id -> stuck.add(send(app, context + "/books/" + id)));
        Wait.until(
                "the others are shed",
                () -> stuck.stream().filter(reply -> !reply.isDone()).count() == shop.inDatabase.get());
        stuck.removeIf(CompletableFuture::isDone);
        return stuck;
    }

    private static CompletableFuture<Reply> reachesDatabase(App app, String path) {
        AtomicInteger inDatabase = app.bean(Shop.class).inDatabase;
        int before = inDatabase.get();
        CompletableFuture<Reply> reply = send(app, path);
        Wait.until(path + " is let in", () -> inDatabase.get() > before);
        return reply;
    }

    /** Now and then one is let in to see whether the database is back, so this tries until one is not. */
    private static Reply refusal(App app, List<CompletableFuture<Reply>> stuck, String path, String... headers) {
        AtomicInteger inDatabase = app.bean(Shop.class).inDatabase;
        int before = inDatabase.get();
        CompletableFuture<Reply> reply = send(app, path, headers);
        Wait.until(path + " is decided", () -> reply.isDone() || inDatabase.get() > before);
        if (reply.isDone()) {
            return reply.join();
        }
        stuck.add(reply);
        return refusal(app, stuck, path, headers);
    }

    private static CompletableFuture<Reply> send(App app, String path, String... headers) {
        return CompletableFuture.supplyAsync(() -> app.get(path, headers), task -> new Thread(task).start());
    }

    private static double shed(App app, String group) {
        return app.bean(MeterRegistry.class)
                .counter("ratelimit.overload.shed", "group", group, "shadow", "false")
                .count();
    }
}
