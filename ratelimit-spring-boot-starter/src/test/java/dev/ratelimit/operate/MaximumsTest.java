package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.CLIENTS;
import static dev.ratelimit.operate.Instance.HASH;
import static dev.ratelimit.operate.Instance.OVERVIEW;
import static dev.ratelimit.operate.Instance.PLANS;
import static dev.ratelimit.operate.Instance.RULES;
import static dev.ratelimit.operate.Instance.assertError;
import static dev.ratelimit.operate.Instance.ok;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.testing.RedisProcess;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("servers")
class MaximumsTest {

    private static RedisProcess redis;
    private static Instance one;

    /** One short of every maximum, and then the last of each through the endpoints. */
    @BeforeAll
    static void fill() {
        redis = RedisProcess.start();
        List<String> command = new ArrayList<>(List.of("HSET", HASH, "format", "1", "epoch", "e", "revision", "1"));
        add(command, 199, i -> "rule:r" + i, i -> "created=true&name=r" + i + "&path=%2Fr" + i);
        add(command, 49, i -> "plan:p" + i, i -> "limit=" + (i + 1) + "%2Fh&name=p" + i);
        add(command, 9_999, i -> "assignment:" + new Digest(0, i).handle(), i -> "label=***&plan=paid");
        add(command, 9_999, i -> "ban:" + new Digest(0, i).handle(), i -> "label=***&until=32503680000000");
        redis.command(command.toArray(String[]::new));
        one = Instance.on(redis);
        one.change(RULES + "last", "{'path':'/last'}");
        one.change(PLANS + "last", "{'limit':'1/h'}");
        one.change(CLIENTS, "{'client':'last','plan':'paid'}");
        one.change(CLIENTS, "{'client':'last','banFor':'1h'}");
    }

    @AfterAll
    static void stop() {
        one.close();
        redis.close();
    }

    @Test
    void oneMoreOfAnyKindIsRefused() {
        Object revision = redis.command("HGET", HASH, "revision");

        assertError(one.post(RULES + "more", "{'path':'/more'}"), 400, "at most 200 ");
        assertError(one.post(PLANS + "more", "{'limit':'1/h'}"), 400, "at most 50 ");
        assertError(one.post(CLIENTS, "{'client':'more','plan':'paid'}"), 400, "at most 10000 ");
        assertError(one.post(CLIENTS, "{'client':'more','banFor':'1h'}"), 400, "at most 10000 ");
        assertError(one.post(RULES + "last", "{'exclude':'/" + "x".repeat(8192) + "'}"), 400, "at most 8192 bytes");
        assertThat(redis.command("HGET", HASH, "revision")).isEqualTo(revision);
    }

    @Test
    void editsStillWorkAndStayQuick() {
        long start = System.nanoTime();

        one.change(RULES + "last", "{'limit':'0'}");
        one.change(PLANS + "last", "{'limit':'2/h'}");
        ok(one.delete(CLIENTS + "?client=last&what=ban"));
        one.change(CLIENTS, "{'client':'next','banFor':'1h'}");

        assertThat(Duration.ofNanos(System.nanoTime() - start).dividedBy(4)).isLessThan(Duration.ofSeconds(5));
        assertThat(one.call("/last", "anyone").status()).isEqualTo(429);
        assertThat(one.call("/page", "next").status()).isEqualTo(429);
        assertThat(one.read(CLIENTS).get("bans")).hasSize(10_000);
        assertThat(one.read(OVERVIEW).get("rules")).hasSize(200);
    }

    private static void add(List<String> command, int count, IntFunction<String> field, IntFunction<String> value) {
        IntStream.range(0, count).forEach(i -> command.addAll(List.of(field.apply(i), value.apply(i))));
    }
}
