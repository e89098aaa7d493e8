package dev.ratelimit.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.RateLimiter;
import dev.ratelimit.testing.RedisProcess;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.redisson.config.NameMapper;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.core.NestedExceptionUtils;

@Tag("servers")
class FindingRedisTest {

    private static final String PASSWORD = "hunter2";
    private static final String ODD = "p@ss:w/o+rd#?%z";
    private static RedisProcess redis;

    @BeforeAll
    static void start() {
        redis = RedisProcess.start("--requirepass", PASSWORD);
        redis.command("ACL", "SETUSER", "odd", "on", ">" + ODD, "~*", "&*", "+@all");
    }

    @AfterAll
    static void stop() {
        redis.close();
    }

    @BeforeEach
    void empty() {
        redis.command("FLUSHALL");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                ":" + PASSWORD,
                PASSWORD,
                "default:" + PASSWORD,
                "odd:" + ODD,
                "odd:p%40ss%3Aw%2Fo%2Brd%23%3F%25z"
            })
    void urlCarriesTheLogin(String login) {
        assertChargesDatabase(0, Plain.with("ratelimit.redis.url=redis://" + login + "@" + redis.address()));
    }

    @Test
    void urlCarriesTheDatabase() {
        assertChargesDatabase(3, Plain.with("ratelimit.redis.url=" + url() + "/3"));
    }

    @Test
    void springDataHostAndPortAreUsed() {
        assertChargesDatabase(
                2,
                Plain.with(
                        "spring.data.redis.host=127.0.0.1",
                        "spring.data.redis.port=" + redis.port(),
                        "spring.data.redis.username=odd",
                        "spring.data.redis.password=" + ODD,
                        "spring.data.redis.database=2"));
    }

    @Test
    void springDataUrlIsUsed() {
        assertChargesDatabase(4, Plain.with("spring.data.redis.url=" + url() + "/4"));
    }

    @Test
    void springDataUrlReplacesThePasswordAndDatabaseProperties() {
        assertChargesDatabase(
                0,
                Plain.with(
                        "spring.data.redis.url=" + url() + "?timeout=5s",
                        "spring.data.redis.password=wrong",
                        "spring.data.redis.database=3"));
    }

    @Test
    void ownUrlBeatsSpringData() {
        assertChargesDatabase(
                5, Plain.with("ratelimit.redis.url=" + url() + "/5", "spring.data.redis.url=" + url() + "/6"));
    }

    @Test
    void emptyUrlCountsAsLeftOut() {
        assertChargesDatabase(6, Plain.with("ratelimit.redis.url=", "spring.data.redis.url=" + url() + "/6"));
    }

    @Test
    void ownClientIsNeverABean() {
        Plain.with("ratelimit.redis.url=" + url())
                .run(context -> assertThat(context).hasNotFailed().doesNotHaveBean(RedissonClient.class));
    }

    @ParameterizedTest
    @ValueSource(strings = {"redis", "proxy-manager"})
    void applicationsClientIsUsedWithItsNameMapperAndLeftOpen(String store) {
        Config config = new Config().setPassword(PASSWORD).setNettyThreads(2).setNameMapper(new Tenant());
        config.useSingleServer().setAddress(redis.url());
        RedissonClient client = Redisson.create(config);
        try {
            Plain.with("ratelimit.store=" + store, "spring.data.redis.url=" + url() + "/6")
                    .withBean(RedissonClient.class, () -> client, bean -> bean.setDestroyMethodName(""))
                    .run(context -> {
                        assertThat(Plain.acquire(context).allowed()).isTrue();
                        assertThat(redis.bytes("tenant:" + Plain.BUCKET)).isNotNull();
                        context.getBean(RateLimiter.class).resetAll();
                        assertThat(redis.bytes("tenant:" + Plain.BUCKET)).isNull();
                    });

            assertThat(client.getAtomicLong("still-open").incrementAndGet()).isEqualTo(1);
        } finally {
            client.shutdown();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"ratelimit.enabled=false", "ratelimit.store=memory"})
    void noConnectionIsMadeWhenRedisIsNotWanted(String property) {
        long before = Long.parseLong(redis.info("total_connections_received"));

        Plain.with("ratelimit.redis.url=" + url(), property)
                .run(context -> assertThat(Plain.acquire(context).allowed()).isTrue());

        // The one more is this question's own.
        assertThat(Long.parseLong(redis.info("total_connections_received"))).isEqualTo(before + 1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"redis", "proxy-manager"})
    void sharedStoreWithNoRedisStopsStartUp(String store) {
        Plain.with("ratelimit.store=" + store)
                .run(context -> assertThat(context)
                        .getFailure()
                        .rootCause()
                        .hasMessageContainingAll("ratelimit.store", "ratelimit.redis.url"));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "ratelimit.redis.url=http://:hunter2@127.0.0.1:1",
                "ratelimit.redis.url=redis://:hunter2@",
                "ratelimit.redis.url=redis://:hunter2@127.0.0.1:99999",
                "ratelimit.redis.url=redis://:hunter2@127.0.0.1:1/one",
                "spring.data.redis.url=hunter2@127.0.0.1:1",
                "spring.data.redis.host=redis://:hunter2@127.0.0.1",
                "spring.data.redis.cluster.nodes=:hunter2@127.0.0.1:1",
                "spring.data.redis.masterreplica.nodes=127.0.0.1",
                "spring.data.redis.sentinel.master=main"
            })
    void unusableAddressStopsStartUpWithoutShowingThePassword(String property) {
        Plain.with(property).run(context -> {
            assertThat(context).getFailure().hasMessageNotContaining(PASSWORD);
            assertThat(NestedExceptionUtils.getMostSpecificCause(context.getStartupFailure()))
                    .hasMessageStartingWith(property.startsWith("spring") ? "spring.data.redis" : "ratelimit.redis.url")
                    .hasMessageNotContaining(PASSWORD);
        });
    }

    private static String url() {
        return "redis://:" + PASSWORD + "@" + redis.address();
    }

    private static void assertChargesDatabase(int database, ApplicationContextRunner application) {
        application.run(context -> {
            assertThat(Plain.acquire(context).remaining()).isEqualTo(4);
            assertThat(redis.info("db" + database)).startsWith("keys=");
        });
    }

    private static final class Tenant implements NameMapper {
        @Override
        public String map(String name) {
            return "tenant:" + name;
        }

        @Override
        public String unmap(String name) {
            return name.substring("tenant:".length());
        }
    }
}
