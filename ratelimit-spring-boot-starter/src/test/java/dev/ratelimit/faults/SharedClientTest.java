package dev.ratelimit.faults;

import static dev.ratelimit.faults.Site.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.RateLimiter;
import dev.ratelimit.testing.RedisProcess;
import dev.ratelimit.testing.Relay;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.StringCodec;
import org.redisson.config.Config;
import org.redisson.config.Credentials;
import org.redisson.config.CredentialsResolver;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;

/** The starter as a guest on the application's RedissonClient. */
@Tag("servers")
class SharedClientTest {

    @AutoClose
    private final RedisProcess redis = RedisProcess.start();

    private final List<RedissonClient> clients = new ArrayList<>();

    @AfterEach
    void shutDown() {
        clients.forEach(client -> client.shutdown(0, 2, TimeUnit.SECONDS));
    }

    @ParameterizedTest
    @ValueSource(strings = {"redis", "proxy-manager"})
    void lostRepliesLeaveTheApplicationsConnectionAlone(String store) {
        try (Relay relay = Relay.to(redis.port())) {
            RedissonClient client = client(config(relay.url()));
            client.getBucket("stock", StringCodec.INSTANCE).set("7");
            String pooled = String.valueOf(redis.command("CLIENT", "LIST"))
                    .replaceAll("(?s).*\\b(id=\\d+ )[^\n]*cmd=set .*", "$1");
            with(client, "ratelimit.store=" + store).run(context -> {
                eventually().until(() -> Plain.acquire(context).allowed());

                relay.dropReplies(true);
                assertThat(Plain.acquire(context).degraded()).isTrue();
                relay.dropReplies(false);

                eventually().until(() -> !Plain.acquire(context).degraded());
                assertThat(client.getBucket("stock", StringCodec.INSTANCE).get())
                        .isEqualTo("7");
            });
            assertThat(redis.command("CLIENT", "LIST")).asString().contains(pooled);
        }
    }

    @Test
    void noticesStayOffTheApplicationsConnections() {
        RedissonClient client = client(config(redis.url()));
        with(client, "ratelimit.fleet.enabled=false").run(context -> {
            eventually().until(() -> !Plain.acquire(context).degraded());
            context.getBean(RateLimiter.class).resetAll();
            eventually().until(() -> redis.calls("publish") > 0);
            assertThat(redis.command("CLIENT", "LIST")).asString().contains("cmd=publish");
        });

        // Only the starter's own connections close with it.
        eventually()
                .untilAsserted(() ->
                        assertThat(redis.command("CLIENT", "LIST")).asString().doesNotContain("cmd=publish"));
    }

    @ParameterizedTest
    @CsvSource({"redis, false", "proxy-manager, false", "redis, true", "proxy-manager, true"})
    void proxyIsFollowedThroughARefresh(String store, boolean wrapsResults) {
        try (RedisProcess next = RedisProcess.start()) {
            AtomicReference<RedissonClient> target = new AtomicReference<>(client(config(redis.url())));
            RedissonClient proxy = (RedissonClient) proxy(RedissonClient.class, target::get, wrapsResults);
            with(proxy, "ratelimit.store=" + store).run(context -> {
                assertThat(Plain.acquire(context).remaining()).isEqualTo(4);
                assertThat(redis.bytes(Plain.BUCKET)).isNotNull();
                context.getBean(RateLimiter.class).resetAll();
                assertThat(redis.bytes(Plain.BUCKET)).isNull();

                target.getAndSet(client(config(next.url()))).shutdown(0, 2, TimeUnit.SECONDS);

                eventually().until(() -> {
                    return Plain.acquire(context).allowed() && next.bytes(Plain.BUCKET) != null;
                });
                eventually()
                        .untilAsserted(() -> assertThat((List<?>) next.command("PUBSUB", "CHANNELS"))
                                .hasSize(1));
            });
        }
    }

    /** As with IAM and Entra ID, where a token that opened one connection has expired by the next. */
    @Test
    void everyConnectionLogsInWithTheResolversLatestToken() {
        AtomicInteger token = new AtomicInteger(1);
        redis.command("ACL", "SETUSER", "app", "on", ">token1", "~*", "&*", "+@all");
        CredentialsResolver resolver =
                address -> CompletableFuture.completedFuture(new Credentials("app", "token" + token.get()));
        with(client(config(redis.url()).setCredentialsResolver(resolver))).run(context -> {
            assertThat(Plain.acquire(context).remaining()).isEqualTo(4);

            redis.command("ACL", "SETUSER", "app", "resetpass", ">token" + token.incrementAndGet());
            redis.command("CLIENT", "KILL", "USER", "app");

            eventually().until(() -> Plain.acquire(context).allowed());
            assertThat(redis.command("CLIENT", "LIST")).asString().containsPattern("cmd=evalsha user=app");
        });
    }

    private static ApplicationContextRunner with(RedissonClient client, String... properties) {
        return Plain.with(properties)
                .withBean(RedissonClient.class, () -> client, bean -> bean.setDestroyMethodName(""));
    }

    /** One pooled connection, so that the application and the starter would have to share it. */
    private static Config config(String url) {
        Config config = new Config().setNettyThreads(2);
        config.useSingleServer().setAddress(url).setConnectionPoolSize(1).setConnectionMinimumIdleSize(1);
        return config;
    }

    private RedissonClient client(Config config) {
        clients.add(Redisson.create(config));
        return clients.get(clients.size() - 1);
    }

    /** A scope's proxy passes results on as they are. A tracing one wraps them too. */
    private static Object proxy(Class<?> type, Supplier<?> target, boolean wrapsResults) {
        return Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, (self, method, arguments) -> {
            Object result = method.invoke(target.get(), arguments);
            return wrapsResults && method.getReturnType().isInterface()
                    ? proxy(method.getReturnType(), () -> result, false)
                    : result;
        });
    }
}
