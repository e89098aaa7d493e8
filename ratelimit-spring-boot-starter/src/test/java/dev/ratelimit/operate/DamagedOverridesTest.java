package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.CLIENTS;
import static dev.ratelimit.operate.Instance.HASH;
import static dev.ratelimit.operate.Instance.OVERVIEW;
import static dev.ratelimit.operate.Instance.PLANS;
import static dev.ratelimit.operate.Instance.RULES;
import static dev.ratelimit.operate.Instance.assertError;
import static dev.ratelimit.operate.Instance.eventually;
import static dev.ratelimit.operate.Instance.ok;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.testing.RedisProcess;
import java.util.List;
import java.util.Objects;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.util.StringUtils;

@ExtendWith(OutputCaptureExtension.class)
@Tag("servers")
class DamagedOverridesTest {

    private static final String EMPTY_SUCCESSOR = """
            local head = redis.call('HMGET', KEYS[1], 'epoch', 'revision')
            redis.call('DEL', KEYS[1])
            redis.call('HSET', KEYS[1], 'format', 1, 'epoch', head[1], 'revision', head[2] + 1)""";

    private static RedisProcess redis;
    private static Instance one;

    @BeforeAll
    static void start() {
        redis = RedisProcess.start();
        one = Instance.on(redis, "ratelimit.rules.api.path=/api", "ratelimit.rules.search.path=/search");
    }

    @BeforeEach
    void closeTheApi() {
        // A hash that is merely deleted comes back, so this one is an empty successor of whatever the instance knows.
        redis.command("DEL", HASH);
        eventually(() -> one.change(RULES + "api", "{'limit':'1/h'}"));
        redis.command("EVAL", EMPTY_SUCCESSOR, "1", HASH);
        eventually(() -> one.change(RULES + "api", "{'limit':'0'}"));
    }

    @AfterAll
    static void stop() {
        one.close();
        redis.close();
    }

    @ParameterizedTest
    @ValueSource(strings = {"limit=lots&name=api", "{\"limit\":\"1/s\"}", "limit=%zz", "name=api&colour=red", ""})
    void badEntryKeepsItsLastGoodValueAndOthersStillApply(String stored, CapturedOutput log) {
        write("rule:api", stored, "rule:search", "limit=0&name=search");

        eventually(() -> assertThat(one.call("/search", "anyone").status()).isEqualTo(429));
        assertThat(one.call("/api", "anyone").status()).isEqualTo(429);
        assertThat(one.read(OVERVIEW).get("overridesNotApplied").propertyNames())
                .containsExactly("rule:api");
        assertThat(log.getAll()).contains("The live override of rule:api is not applied");

        ok(one.delete(RULES + "api"));
        assertThat(one.read(OVERVIEW).get("overridesNotApplied")).isEmpty();
    }

    @Test
    void badBanKeepsItsLastGoodValue() {
        String field = "ban:"
                + one.change(CLIENTS, "{'client':'kept','banFor':'1h'}")
                        .get("handle")
                        .asString();

        write(field, "label=k***&until=soon");

        eventually(() ->
                assertThat(one.read(OVERVIEW, "/overridesNotApplied/" + field)).contains("'until'"));
        assertThat(one.call("/page", "kept").status()).isEqualTo(429);
    }

    @Test
    void assignmentToARemovedPlanIsReportedAndIgnored() {
        String field = "assignment:" + one.read(CLIENTS + "?client=orphan", "/handle");

        write(field, "label=o***&plan=gone");

        eventually(() ->
                assertThat(one.read(OVERVIEW, "/overridesNotApplied/" + field)).contains("'gone'"));
        assertThat(one.call("/search", "orphan").number("X-RateLimit-Limit")).isEqualTo(60);
    }

    @ParameterizedTest
    @ValueSource(strings = {"SET ops:live text", "HSET ops:live format 2", "HSET ops:live revision 0x10"})
    void unreadableHashIsLeftAloneAndTheLastGoodRulesStay(String damage, CapturedOutput log) {
        awaitPoll();
        int logged = log.length();
        redis.command(damage.split(" "));
        Object digest = contents();

        eventually(() -> {
            redis.command("PUBLISH", HASH, "changed");
            assertThat(log.getAll().substring(logged)).contains("Keeping the last good live overrides");
        });

        assertError(one.post(RULES + "api", "{'limit':'9/h'}"), 503, "cannot read");
        assertThat(one.call("/api", "anyone").status()).isEqualTo(429);
        assertThat(contents()).isEqualTo(digest);
    }

    @Test
    void outageKeepsTheRulesAndAnEmptyRedisGetsThemBack(CapturedOutput log) {
        one.change(PLANS + "gold", "{'limit':'5/h'}");
        one.change(RULES + "dropped", "{'path':'/dropped'}");
        ok(one.delete(RULES + "dropped"));
        String handle = one.change(CLIENTS, "{'client':'lost','plan':'gold'}")
                .get("handle")
                .asString();
        String until = one.change(CLIENTS, "{'client':'lost','banFor':'1h'}")
                .get("bannedUntil")
                .asString();
        int logged = log.length();

        redis.kill();

        assertThat(List.of(
                        one.post(RULES + "api", "{'limit':'9/h'}"),
                        one.delete(RULES + "api"),
                        one.post(PLANS + "free", "{'limit':'9/h'}"),
                        one.post(CLIENTS, "{'client':'other','banFor':'1h'}"),
                        one.delete(CLIENTS + "?client=lost"),
                        one.app().get(CLIENTS + "?client=lost")))
                .allSatisfy(reply -> assertError(reply, 503, "The store failed"));
        eventually(() -> assertThat(one.read(OVERVIEW, "/store/state")).isEqualTo("down"));
        assertThat(one.call("/api", "anyone").status()).isEqualTo(429);
        assertThat(one.call("/page", "lost").status()).isEqualTo(429);

        redis.restart();

        eventually(() -> assertThat(log.getAll().substring(logged)).contains("have been put back"));
        assertThat(String.valueOf(redis.command("HKEYS", HASH)))
                .contains("assignment:" + handle, "plan:gold", "rule:api")
                .doesNotContain("rule:dropped");
        assertThat(one.read(CLIENTS).get("bans").toString()).contains(until);
        assertThat(one.call("/api", "anyone").status()).isEqualTo(429);
        eventually(() -> assertThat(one.read(OVERVIEW, "/store/state")).isEqualTo("up"));
    }

    @Test
    void olderCopyOfTheHashGetsBackWhatCameAfterIt() {
        one.change(PLANS + "lifted", "{'limit':'1/h'}");
        redis.command("COPY", HASH, "backup");
        one.change(RULES + "search", "{'limit':'1/h'}");
        ok(one.delete(PLANS + "lifted"));

        redis.command("RENAME", "backup", HASH);

        eventually(() -> assertThat(String.valueOf(redis.command("HKEYS", HASH)))
                .contains("rule:search")
                .doesNotContain("plan:lifted"));
    }

    @Test
    void hashThatAnOperatorHasBegunAnewKeepsTheirChangeAndGetsBackTheRest() {
        redis.command(
                "HSET", "anew", "format", "1", "epoch", "anew", "revision", "1", "plan:anew", "limit=0&name=anew");

        redis.command("RENAME", "anew", HASH);

        eventually(
                () -> assertThat(String.valueOf(redis.command("HKEYS", HASH))).contains("rule:api", "plan:anew"));
        eventually(() -> one.read(PLANS + "anew"));
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void writeThatAFailoverReplacedIsNotKept(int laterWrites) {
        one.change(RULES + "search", "{'limit':'0'}");
        long revision = Long.parseLong(String.valueOf(redis.command("HGET", HASH, "revision")));
        redis.command("COPY", HASH, "replica");
        redis.command("HDEL", "replica", "rule:search");
        redis.command("HSET", "replica", "plan:gold", "limit=0&name=gold");
        for (long number = revision; number <= revision + laterWrites; number++) {
            redis.command("HSET", "replica", "revision", "" + number, "write:" + number, "other plan:gold");
        }

        redis.command("RENAME", "replica", HASH);

        eventually(() -> one.read(PLANS + "gold"));
        assertThat(one.call("/search", "survivor").status()).isEqualTo(200);
    }

    @Test
    void instanceThatStartedWithoutRedisPicksUpTheOverridesLater(CapturedOutput log) {
        try (RedisProcess late = RedisProcess.stopped();
                Instance early = Instance.on(late, "ratelimit.rules.api.path=/api")) {
            assertThat(early.call("/api", "anyone").status()).isEqualTo(200);
            assertThat(early.read(OVERVIEW, "/store/overrides")).contains("has no live overrides");
            eventually(() -> assertThat(log.getAll()).contains("has no live overrides"));

            late.restart();
            late.command("HSET", HASH, "format", "1", "epoch", "e", "revision", "1", "rule:api", "limit=0&name=api");

            eventually(() -> assertThat(early.read(RULES + "api", "/limit")).isEqualTo("0"));
        }
    }

    /** The warning is given once for each spell of damage, so the instance must first have seen the hash whole. */
    private static void awaitPoll() {
        write("plan:seen", "limit=1%2Fh&name=seen");
        eventually(() -> one.read(PLANS + "seen"));
    }

    private static Object contents() {
        return Objects.requireNonNull(
                redis.command("EVAL", "return redis.sha1hex(redis.call('DUMP', KEYS[1]))", "1", HASH));
    }

    private static void write(String... fieldsAndValues) {
        redis.command(StringUtils.concatenateStringArrays(new String[] {"HSET", HASH}, fieldsAndValues));
        redis.command("HINCRBY", HASH, "revision", "1");
        redis.command("PUBLISH", HASH, "changed");
    }
}
