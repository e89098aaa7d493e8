package dev.ratelimit.promises;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Subscription;
import dev.ratelimit.SubscriptionLookup;
import dev.ratelimit.app.App;
import dev.ratelimit.testing.RedisProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.awaitility.Awaitility;
import org.springframework.context.annotation.Bean;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;

/** The application whose data release 0.2.0 stored. It uses only that release's API. */
@RestController
class PaidShop {

    /** Rita's months begin on this day and hour. Everyone else has the calendar's. */
    static final Instant RENEWAL = Instant.parse("2026-03-15T12:00:00Z");

    @RequestMapping("/**")
    void anything() {}

    @Bean
    static SubscriptionLookup subscriptions() {
        return id -> Optional.of(Subscription.of("paid").renewingFrom(id.equals("rita") ? RENEWAL : null));
    }

    static App start(RedisProcess redis) {
        return App.start(
                PaidShop.class,
                "spring.config.import=classpath:released/0.2.0/redis.properties",
                "ratelimit.redis.url=" + redis.url());
    }

    /** Records the contents of Redis in the given file. Run it with the release's jars on the class path. */
    public static void main(String[] args) throws IOException {
        try (RedisProcess redis = RedisProcess.start();
                App app = start(redis)) {
            count(app);
            operate(app);
            Awaitility.await().until(() -> !List.of().equals(redis.command("KEYS", "*:refusals:*")));
            // By then the instance has reported everything.
            Awaitility.await().pollDelay(Duration.ofSeconds(3)).until(() -> true);

            Path file = Path.of(args[0]);
            List<String> lines = new ArrayList<>(Files.readAllLines(file));
            lines.removeIf(line -> !line.startsWith("#"));
            lines.addAll(Snapshot.of(redis).lines());
            Files.write(file, lines);
        }
    }

    private static void count(App app) {
        app.statuses(7, "/reads", "X-API-Key", "ann");
        app.statuses(4, "/writes", "X-API-Key", "ann");
        app.statuses(5, "/reads", "X-API-Key", "rita");
        app.statuses(6, "/reads", "X-API-Key", "bob");
        app.statuses(3, "/reports", "X-API-Key", "bob");
        app.statuses(4, "/scarce", "X-API-Key", "eve");

        // These calls are still running when the recording is made.
        RateLimiter limiter = app.bean(RateLimiter.class);
        limiter.tryAcquire("exports", Client.of("carl")).orThrow();
        limiter.tryAcquire("reads", Client.of("dora")).orThrow();
        limiter.tryAcquire("reads", Client.of("dora")).orThrow();

        limiter.pause("carrier", Client.of("carrier"), Duration.ofHours(5));
        limiter.pause("tenants", Client.of("acme"), Duration.ofHours(3));
    }

    private static void operate(App app) {
        post(app, "ratelimit/rules/edited", "{'limit':'7/366d'}");
        post(app, "ratelimit/rules/edited", "{'limit':'9/366d','for':'2d'}");
        post(app, "ratelimit/rules/books", "{'path':'/books','limit':'30/month','status':503,'notifyAt':'50%'}");
        post(app, "ratelimit/plans/gold", "{'extends':'paid','limit':'5000/month'}");
        post(app, "ratelimit/plans/trial", "{'limit':'50/month','for':'3d'}");
        post(app, "ratelimitclients", "{'client':'gus','plan':'gold','for':'4d'}");
        post(app, "ratelimitclients", "{'ip':'203.0.113.0/24','banFor':'1d'}");
        post(app, "ratelimit", "{'mode':'shadow','scale':3}");
        post(app, "ratelimit", "{'mode':'enforce','scale':1,'for':'5d'}");
    }

    private static void post(App app, String path, String json) {
        var reply = app.postJson("/actuator/" + path, json.replace('\'', '"'));
        if (reply.status() != 200) {
            throw new IllegalStateException(path + " " + json + ": " + reply.body());
        }
    }
}
