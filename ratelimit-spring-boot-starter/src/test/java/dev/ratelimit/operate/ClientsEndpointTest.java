package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.CLIENTS;
import static dev.ratelimit.operate.Instance.HASH;
import static dev.ratelimit.operate.Instance.assertError;
import static dev.ratelimit.operate.Instance.eventually;
import static dev.ratelimit.operate.Instance.json;
import static dev.ratelimit.operate.Instance.ok;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.app.Reply;
import dev.ratelimit.testing.RedisProcess;
import java.util.List;
import java.util.Objects;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

@ExtendWith(OutputCaptureExtension.class)
@Tag("servers")
class ClientsEndpointTest {

    private static RedisProcess redis;
    private static Instance one;

    @BeforeAll
    static void start() {
        redis = RedisProcess.start();
        one = Instance.on(
                redis,
                "ratelimit.plans.free=2/h",
                "ratelimit.plans.paid=5/h",
                "ratelimit.plans.guest=1/h",
                "ratelimit.client.anonymous-plan=guest",
                "ratelimit.client.trusted-proxies=127.0.0.1",
                "ratelimit.rules.api.path=/api",
                "ratelimit.rules.ranked.path=/ranked",
                "ratelimit.rules.guests.path=/guests",
                "ratelimit.rules.strict.path=/strict",
                "ratelimit.rules.strict.ban=1d",
                "ratelimit.rules.costly.path=/costly",
                "ratelimit.rules.costly.limit=5/h",
                "ratelimit.rules.costly.cost=3",
                "ratelimit.rules.address.path=/address",
                "ratelimit.rules.address.key=ip",
                "ratelimit.rules.address.limit=1/h",
                "ratelimit.rules.login.path=/login",
                "ratelimit.rules.login.key=ip,param:u",
                "ratelimit.rules.login.limit=1/h",
                "ratelimit.rules.everyone.path=/everyone",
                "ratelimit.rules.everyone.key=global",
                "ratelimit.rules.everyone.limit=1/h");
    }

    @AfterAll
    static void stop() {
        one.close();
        redis.close();
    }

    @Test
    void mostRefusedComeFirstAndAreMasked() {
        one.calls(3, "/ranked", "mild-0123456789abcdef");
        one.calls(6, "/ranked", "wild-0123456789abcdef");
        one.calls(4, "/ranked", "pin");
        one.calls(2, "/ranked", "never-refused");

        List<JsonNode> rows = one.mostRefused("ranked");

        assertThat(rows).extracting(row -> row.get("client").asString()).containsExactly("wild***", "***", "mild***");
        assertThat(rows).extracting(row -> row.get("refusals").asInt()).containsExactly(4, 2, 1);
        assertThat(rows.get(0).propertyNames()).containsExactly("client", "handle", "refusals", "shadow", "rule");
        String byHandle =
                CLIENTS + "?rule=ranked&client=" + rows.get(0).get("handle").asString();
        assertThat(one.read(byHandle, "/client")).isEqualTo("wild***");
        assertThat(one.read(byHandle, "/rules/ranked/remaining")).isEqualTo("0");
    }

    @Test
    void inspectingSpendsNothingAndCreatesNothing() {
        one.call("/api", "watched");
        one.calls(2, "/strict", "watched");
        List<String> keys = bucketKeys();

        for (int i = 0; i < 3; i++) {
            JsonNode rules = one.read(CLIENTS + "?client=watched").get("rules");
            assertThat(rules.propertyNames()).containsExactlyInAnyOrder("api", "ranked", "guests", "strict", "costly");
            assertThat(rules.at("/api/remaining").asInt()).isEqualTo(1);
            assertThat(rules.at("/strict/banned").asBoolean()).isFalse();
            assertThat(one.read(CLIENTS + "?client=stranger").at("/rules/api"))
                    .isEqualTo(
                            json(
                                    "{'limit':'2/h','remaining':2,'banned':false,'retryAfterSeconds':0,'resetAfterSeconds':0}"));
        }

        assertThat(bucketKeys()).isNotEmpty().isEqualTo(keys);
        assertThat(one.calls(2, "/api", "watched")).containsExactly(200, 429);
    }

    @Test
    void noCallScansRedis() {
        long ownScans = redis.calls("keys");
        one.call("/api", "unscanned");

        one.read(CLIENTS);
        one.read(CLIENTS + "?client=unscanned");
        ok(one.delete(CLIENTS + "?client=unscanned"));

        assertThat(redis.calls("scan")).isZero();
        assertThat(redis.calls("keys")).isEqualTo(ownScans);
    }

    @Test
    void waitIsThatOfTheNextRequest() {
        one.call("/costly", "spender");

        JsonNode left = one.read(CLIENTS + "?client=spender&rule=costly").at("/rules/costly");

        assertThat(left.get("remaining").asInt()).isEqualTo(2);
        assertThat(left.get("retryAfterSeconds").asInt()).isBetween(600, 720);
    }

    @Test
    void resetOfOneRuleLiftsItsBanAndTouchesNothingElse() {
        one.calls(3, "/strict", "sorry");
        one.calls(3, "/strict", "bystander");
        one.calls(2, "/api", "sorry");
        assertThat(one.read(CLIENTS + "?client=sorry", "/rules/strict/banned")).isEqualTo("true");

        JsonNode echo = ok(one.delete(CLIENTS + "?client=sorry&rule=strict"));

        assertThat(echo.at("/rules/strict/remaining").asInt()).isEqualTo(2);
        assertThat(one.call("/strict", "sorry").status()).isEqualTo(200);
        assertThat(one.call("/api", "sorry").status()).isEqualTo(429);
        assertThat(one.call("/strict", "bystander").status()).isEqualTo(429);
    }

    @Test
    void fullResetLiftsEveryBanAndKeepsThePlanAndSharedBuckets() {
        one.calls(3, "/strict", "forgiven");
        one.call("/everyone", "forgiven");
        one.change(CLIENTS, "{'client':'forgiven','plan':'paid'}");
        one.change(CLIENTS, "{'client':'forgiven','banFor':'1h'}");

        ok(one.delete(CLIENTS + "?client=forgiven"));

        assertThat(one.call("/strict", "forgiven").remaining()).isEqualTo(4);
        assertThat(one.call("/everyone", "forgiven").status()).isEqualTo(429);
        String everyone = one.mostRefused("everyone").get(0).get("handle").asString();
        assertError(one.post(CLIENTS, "{'client':'" + everyone + "','banFor':'1h'}"), 400, "stands for everyone");
        ok(one.delete(CLIENTS + "?client=forgiven&rule=everyone"));
        assertThat(one.call("/everyone", "bystander").status()).isEqualTo(200);
    }

    @Test
    void assignedClientKeepsWhatItSpent() {
        one.calls(3, "/api", "climber");

        assertThat(one.change(CLIENTS, "{'client':'climber','plan':'PAID'}")
                        .get("plan")
                        .asString())
                .isEqualTo("paid");

        assertThat(one.calls(4, "/api", "climber")).containsExactly(200, 200, 200, 429);
        assertThat(one.read(CLIENTS).get("assignments").findValuesAsString("client"))
                .contains("c***");
        assertThat(ok(one.delete(CLIENTS + "?client=climber&what=plan"))
                        .get("plan")
                        .asString())
                .isEqualTo("free");
    }

    @Test
    void bannedClientIsRefusedOnEveryPathUntilTheBanIsLifted() {
        JsonNode echo = one.change(CLIENTS, "{'client':'banned','banFor':'15m'}");

        Reply refused = one.call("/no-rule-here", "banned");
        assertThat(refused.status()).isEqualTo(429);
        assertThat(refused.number("Retry-After")).isBetween(800L, 900L);
        assertThat(one.read(CLIENTS).get("bans"))
                .contains(((ObjectNode) echo).retain("client", "handle", "bannedUntil"));
        assertThat(ok(one.delete(CLIENTS + "?client=banned&what=ban")).has("bannedUntil"))
                .isFalse();
        assertThat(one.calls(2, "/api", "banned")).containsOnly(200);
    }

    @Test
    void banEndsByItselfAndTheNextChangeClearsItAway() {
        String handle = one.change(CLIENTS, "{'client':'brief','banFor':'200ms'}")
                .get("handle")
                .asString();
        assertThat(redis.command("HEXISTS", HASH, "ban:" + handle)).isEqualTo(1L);

        eventually(() -> assertThat(one.call("/no-rule-here", "brief").status()).isEqualTo(200));

        assertThat(one.read(CLIENTS).get("bans").toString()).doesNotContain(handle);
        one.change(CLIENTS, "{'client':'brief','plan':'paid'}");
        assertThat(redis.command("HEXISTS", HASH, "ban:" + handle)).isEqualTo(0L);
    }

    @ParameterizedTest
    @CsvSource({"192.0.2.7, 192.0.2.7", "2001:db8:1:2::9, 2001:db8:1:2::/64"})
    void addressIsNamedWithIp(String address, String listed) {
        assertThat(one.app().statuses(2, "/address", "X-Forwarded-For", address))
                .containsExactly(200, 429);
        assertThat(one.mostRefused("address"))
                .extracting(row -> row.get("client").asString())
                .contains(listed);
        assertThat(one.read(CLIENTS + "?ip=" + listed, "/rules/address/remaining"))
                .isEqualTo("0");
        assertError(one.app().get(CLIENTS + "?rule=address&client=" + address), 400, "Name an address with ip");
        assertError(one.app().get(CLIENTS + "?rule=address&client=an-id"), 400, "counts by [ip]");

        ok(one.delete(CLIENTS + "?ip=" + address));
        assertThat(one.app().get("/address", "X-Forwarded-For", address).status())
                .isEqualTo(200);

        one.change(CLIENTS, "{'ip':'" + address + "','banFor':'1h'}");
        assertThat(one.app()
                        .get("/api", "X-Forwarded-For", address, "X-API-Key", "any")
                        .status())
                .isEqualTo(429);
    }

    @Test
    void handleOfAnAddressIsOnTheAnonymousPlan() {
        one.app().statuses(2, "/guests", "X-Forwarded-For", "192.0.2.9");

        JsonNode guest = one.read(CLIENTS + "?client="
                + one.mostRefused("guests").get(0).get("handle").asString());

        assertThat(guest.get("plan").asString()).isEqualTo("guest");
        assertThat(guest.at("/rules/guests/remaining").asInt()).isZero();
    }

    @Test
    void compositeKeyIsNamedByItsHandle() {
        one.app().statuses(2, "/login?u=annabelle");
        JsonNode row = one.mostRefused("login").get(0);
        String handle = row.get("handle").asString();
        assertThat(row.get("client").asString()).isEqualTo("127.0.0.1 + an***");
        assertError(one.app().get(CLIENTS + "?client=annabelle&rule=login"), 400, "composite key by its handle");
        assertThat(one.read(CLIENTS + "?rule=login&client=" + handle, "/rules/login/remaining"))
                .isEqualTo("0");

        ok(one.delete(CLIENTS + "?client=" + handle));
        assertThat(one.app().get("/login?u=annabelle").status()).isEqualTo(200);

        one.change(CLIENTS, "{'client':'" + handle + "','banFor':'1d'}");
        assertThat(one.app().get("/login?u=annabelle").number("Retry-After")).isGreaterThan(3600);
        assertThat(one.app().get("/login?u=bob").status()).isEqualTo(200);
    }

    @Test
    void apiKeyReachesNeitherRedisNorTheLogNorAReply(CapturedOutput log) {
        String secret = "Zq81xVb7Tm42";
        String key = "live_" + secret;
        one.calls(3, "/strict", key);

        List<JsonNode> replies = List.of(
                one.read(CLIENTS + "?client=" + key),
                ok(one.delete(CLIENTS + "?rule=api&client=" + key)),
                one.change(CLIENTS, "{'client':'" + key + "','plan':'paid'}"),
                one.change(CLIENTS, "{'client':'" + key + "','banFor':'1h'}"),
                one.read(CLIENTS));

        String handle = replies.get(0).get("handle").asString();
        assertThat(List.of(replies.toString(), log.getAll(), redis.command("HGETALL", HASH) + " " + bucketKeys()))
                .allSatisfy(text -> assertThat(text).contains(handle).doesNotContain(secret));
    }

    private static List<String> bucketKeys() {
        return ((List<?>) Objects.requireNonNull(redis.command("KEYS", "ops:{*")))
                .stream()
                        .map(String::valueOf)
                        .filter(key -> !key.contains("_probe"))
                        .sorted()
                        .toList();
    }
}
