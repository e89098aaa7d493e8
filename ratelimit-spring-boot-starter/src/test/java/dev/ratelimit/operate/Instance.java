package dev.ratelimit.operate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.app.App;
import dev.ratelimit.app.Echo;
import dev.ratelimit.app.Reply;
import dev.ratelimit.testing.StoreProcess;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;
import org.springframework.util.StringUtils;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** An application with both endpoints open, as an operator talks to it. JSON is written with single quotes. */
record Instance(App app) implements AutoCloseable {

    static final String OVERVIEW = "/actuator/ratelimit";
    static final String RULES = OVERVIEW + "/rules/";
    static final String PLANS = OVERVIEW + "/plans/";
    static final String CLIENTS = "/actuator/ratelimitclients";
    static final String HASH = "ops:live";

    private static final String[] OPEN = {
        "management.endpoints.web.exposure.include=health,prometheus,ratelimit,ratelimitclients",
        "management.endpoint.health.show-details=always",
        "management.endpoint.ratelimit.access=unrestricted",
        "management.endpoint.ratelimitclients.access=unrestricted",
        "ratelimit.client.key=header:X-API-Key"
    };

    static Instance inMemory(String... properties) {
        return with(Echo.class, properties);
    }

    static Instance with(Class<?> beans, String... properties) {
        return new Instance(App.start(List.<Class<?>>of(Echo.class, beans), open(properties)));
    }

    static Instance on(StoreProcess store, String... properties) {
        return inMemory(
                OnAStore.settings(store, StringUtils.addStringToArray(properties, "ratelimit.redis.key-prefix=ops")));
    }

    static String[] open(String... properties) {
        boolean chosen = Stream.of(properties).anyMatch(property -> property.startsWith("ratelimit.client.unlisted="));
        return StringUtils.concatenateStringArrays(
                chosen ? OPEN : StringUtils.addStringToArray(OPEN, "ratelimit.client.unlisted=client"), properties);
    }

    static JsonNode json(String text) {
        return JsonMapper.shared().readTree(text.replace('\'', '"'));
    }

    static JsonNode ok(Reply reply) {
        assertThat(reply.status()).as(reply.body()).isEqualTo(200);
        return reply.json();
    }

    static void assertError(Reply reply, int status, String cause) {
        assertThat(reply.status()).as(reply.body()).isEqualTo(status);
        assertThat(reply.json().path("error").asString("")).contains(cause);
    }

    static void eventually(ThrowingRunnable assertion) {
        Awaitility.await()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(20))
                .pollInSameThread()
                .atMost(Duration.ofSeconds(30))
                .untilAsserted(assertion);
    }

    JsonNode read(String path) {
        return ok(app.get(path));
    }

    /** One value of a reply, by JSON pointer; empty if it has none. */
    String read(String path, String pointer) {
        return app.get(path).json().at(pointer).asString("");
    }

    Reply post(String path, String json) {
        return app.postJson(path, json.replace('\'', '"'));
    }

    JsonNode change(String path, String json) {
        return ok(post(path, json));
    }

    Reply delete(String path) {
        return app.send("DELETE", path, "");
    }

    Reply call(String path, String key) {
        return app.get(path, "X-API-Key", key);
    }

    List<Integer> calls(int times, String path, String key) {
        return app.statuses(times, path, "X-API-Key", key);
    }

    /** The rows of {@code mostRefused} for one rule, in order. */
    List<JsonNode> mostRefused(String rule) {
        return read(CLIENTS)
                .get("mostRefused")
                .valueStream()
                .filter(row -> row.path("rule").asString("").equals(rule))
                .toList();
    }

    @Override
    public void close() {
        app.close();
    }
}
