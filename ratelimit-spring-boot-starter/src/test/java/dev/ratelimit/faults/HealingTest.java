package dev.ratelimit.faults;

import static dev.ratelimit.faults.Site.LIMIT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.app.Parallel;
import dev.ratelimit.testing.RedisProcess;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Damage inside a healthy Redis, which no caller should notice. */
@Tag("servers")
class HealingTest {

    private static RedisProcess redis;
    private static Map<String, Site> sites;

    @BeforeAll
    static void start() {
        redis = RedisProcess.start();
        sites = Map.of("redis", start("redis"), "proxy-manager", start("proxy-manager"));
        sites.values().forEach(Site::awaitExact);
    }

    @AfterAll
    static void stop() {
        sites.values().forEach(Site::close);
        redis.close();
    }

    @ParameterizedTest
    @ValueSource(strings = {"redis", "proxy-manager"})
    void flushedScriptCacheCostsNoRequestItsDecision(String store) {
        try (Traffic traffic = Traffic.on(sites.get(store))) {
            for (int i = 0; i < 3; i++) {
                redis.command("SCRIPT", "FLUSH");
                traffic.awaitMore();
            }
            assertThat(traffic.assertNoHarmAndNothingUnchecked())
                    .extracting(request -> request.reply().status())
                    .containsOnly(200);
        }
    }

    @Test
    void resetOnOneInstanceHoldsOnAnotherOnceRedisIsGone() {
        try (RedisProcess own = RedisProcess.start();
                Site here = Site.start("ratelimit.redis.url=" + own.url());
                Site there = Site.start("ratelimit.redis.url=" + own.url())) {
            here.awaitExact();
            there.awaitExact();
            String client = Site.newClient();
            Site.eventually().until(() -> here.get("local", client).status() == 429);

            long published = own.calls("publish");
            there.limiter().reset("local", Client.of(client));
            Site.eventually().until(() -> own.calls("publish") > published);
            own.kill();

            Site.eventually().until(() -> here.get("local", client).status() == 200);
        }
    }

    static Stream<Arguments> damage() {
        return Stream.of("redis", "proxy-manager")
                .flatMap(store -> Stream.of(
                        Arguments.of(store, "text", "SET", "garbage"),
                        Arguments.of(store, "text of a bucket's length", "SET", "x".repeat(107)),
                        Arguments.of(store, "zeros", "SET", "\0".repeat(107)),
                        Arguments.of(store, "nothing", "SET", ""),
                        Arguments.of(store, "a list", "RPUSH", "item"),
                        Arguments.of(store, "a set", "SADD", "member")));
    }

    @ParameterizedTest(name = "{0}: {1}")
    @MethodSource("damage")
    void valueThatIsNotABucketIsHealedWithoutFailingOtherRequests(
            String store, String description, String command, String value) {
        Site site = sites.get(store);
        List<String> clients = Stream.generate(Site::newClient).limit(8).toList();
        String damaged = Site.bucket("closed", clients.get(4));
        redis.command(command, damaged, value);

        List<Integer> statuses =
                Parallel.run(8, 8, i -> site.get("closed", clients.get(i)).status());

        assertThat(statuses).containsOnly(200);
        assertThat(redis.bytes(damaged)).hasSize(107);
        assertThat(clients)
                .allSatisfy(
                        client -> assertThat(site.remaining("closed", client)).isEqualTo(LIMIT - 1));
    }

    private static Site start(String store) {
        return Site.start("ratelimit.redis.url=" + redis.url(), "ratelimit.store=" + store);
    }
}
