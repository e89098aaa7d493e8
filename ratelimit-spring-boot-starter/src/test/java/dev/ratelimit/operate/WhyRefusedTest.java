package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.CLIENTS;
import static dev.ratelimit.operate.Instance.eventually;
import static dev.ratelimit.operate.Instance.ok;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import java.time.Duration;
import java.util.List;
import org.assertj.core.api.InstanceOfAssertFactories;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** What a client's reply says when only their requests tell who they are. One instance refuses, and the other answers. */
@Tag("servers")
class WhyRefusedTest extends TwoInstances {

    WhyRefusedTest() {
        super(
                "ratelimit.plans.free=100/h",
                "ratelimit.plans.trial=2/month",
                "ratelimit.client.trusted-proxies=127.0.0.1",
                "ratelimit.client.plan-from=header:X-Plan",
                "ratelimit.client.account-from=header:X-Org",
                "ratelimit.block=198.51.100.0/24",
                "ratelimit.rules.api.path=/api",
                "ratelimit.rules.org.path=/org",
                "ratelimit.rules.org.key=account",
                "ratelimit.rules.org.limit=1/h",
                "ratelimit.rules.door.path=/door",
                "ratelimit.rules.door.key=ip",
                "ratelimit.rules.door.limit=1/h",
                "ratelimit.rules.guests.path=/guests",
                "ratelimit.rules.guests.when=anonymous",
                "ratelimit.rules.guests.limit=0",
                "ratelimit.rules.login.path=/login",
                "ratelimit.rules.login.key=param:u",
                "ratelimit.rules.login.limit=1/h",
                "ratelimit.rules.signup.path=/signup",
                "ratelimit.rules.signup.limit=1/h",
                "ratelimit.rules.signup.count=successes",
                "ratelimit.rules.signup.ban=1d",
                "ratelimit.rules.job.programmatic=true",
                "ratelimit.rules.job.limit=10/day");
    }

    @Test
    void aPlanThatARequestOffersIsUnknownUntilARefusalShowsIt() {
        second.app().statuses(1, "/api", "X-API-Key", "trial-key", "X-Plan", "trial");
        assertThat(first.read(CLIENTS + "?client=trial-key", "/planSource")).isEqualTo("unknown");
        assertThat(first.read(CLIENTS + "?client=trial-key", "/known")).isEqualTo("true");

        second.app().statuses(1, "/api", "X-API-Key", "trial-key", "X-Plan", "trial");
        long told = second.app()
                .get("/api", "X-API-Key", "trial-key", "X-Plan", "trial")
                .number("Retry-After");

        String handle = refused("trial-key").get("handle").asString();
        JsonNode client = first.read(CLIENTS + "?client=" + handle);
        assertThat(client.get("plan").asString()).isEqualTo("trial");
        assertThat(client.get("planSource").asString()).isEqualTo("refusal");
        assertThat(client.at("/rules/api/remaining").asInt(-1)).isZero();
        assertThat(client.get("ruledOut").toString()).contains("guests");
        assertThat(client.at("/recentRefusals/0/retryAfterSeconds").asLong()).isEqualTo(told);
        assertThat(client.at("/recentRefusals/0/countedAs/handle").asString()).isEqualTo(handle);

        first.change(CLIENTS, "{'client':'trial-key','plan':'free'}");
        client = first.read(CLIENTS + "?client=" + handle);
        assertThat(client.has("planSource")).isFalse();
        assertThat(client.at("/recentRefusals/0/now/limit").asString()).isEqualTo("100/h");
    }

    @Test
    void anAssignmentThatHasEndedIsNotTakenForTheirPlan() {
        second.change(CLIENTS, "{'client':'demoted','plan':'trial'}");
        second.app().statuses(3, "/api", "X-API-Key", "demoted", "X-Plan", "no-such-secret");
        refused("demoted");

        ok(first.delete(CLIENTS + "?client=demoted&what=plan"));

        assertThat(first.read(CLIENTS + "?client=demoted", "/plan")).isEqualTo("free");
        assertThat(redis.command("KEYS", "*refusals*"))
                .asInstanceOf(InstanceOfAssertFactories.LIST)
                .noneMatch(key ->
                        String.valueOf(redis.command("HVALS", key.toString())).contains("secret"));
    }

    @Test
    void anAccountThatARequestNamesIsShownWithWhatItHasSpent() {
        second.app().statuses(2, "/org", "X-API-Key", "employee", "X-Org", "acme-corp");

        JsonNode client = refused("employee");

        assertThat(client.at("/account/client").asString()).isEqualTo("account ac***");
        assertThat(client.at("/rules/org/remaining").asInt(-1)).isZero();
        assertThat(first.read(CLIENTS + "?account=acme-corp", "/known")).isEqualTo("true");
        assertThat(first.read(CLIENTS + "?account=acme-cor", "/known")).isEqualTo("false");
    }

    @Test
    void aBanOnTheAccountThatARequestNamesIsShownWithTheClient() {
        second.change(CLIENTS, "{'account':'bad-corp','banFor':'1h'}");
        second.app().get("/api", "X-API-Key", "intern", "X-Org", "bad-corp");

        assertThat(refused("intern").at("/account/bannedUntil").asString("")).isNotEmpty();
    }

    @Test
    void aRefusalUnderTheirAddressHoldsUntilThatIsReset() {
        second.app().statuses(2, "/door", "X-API-Key", "visitor", "X-Forwarded-For", "192.0.2.1");
        JsonNode refusal = refused("visitor").at("/recentRefusals/0");
        assertThat(refusal.at("/countedAs/client").asString()).isEqualTo("192.0.2.1");

        assertThat(ok(first.delete(CLIENTS + "?client=visitor"))
                        .at("/recentRefusals/0/now/retryAfterSeconds")
                        .asInt())
                .isPositive();

        ok(first.delete(CLIENTS + "?client=" + refusal.at("/countedAs/handle").asString()));
        assertThat(first.read(CLIENTS + "?client=visitor", "/recentRefusals/0/now/retryAfterSeconds"))
                .isEqualTo("0");
    }

    @Test
    void aLargeCostIsJudgedAtThatCost() {
        RateLimiter limiter = second.app().bean(RateLimiter.class);
        limiter.tryAcquire("job", Client.of("greedy"), 11);
        limiter.tryAcquire("job", Client.of("hungry"), 6);
        limiter.tryAcquire("job", Client.of("hungry"), 6);

        JsonNode never = refused("greedy").at("/recentRefusals/0");
        JsonNode later = refused("hungry").at("/recentRefusals/0");

        assertThat(never.at("/now/tooCostly").asBoolean()).isTrue();
        assertThat(never.has("retryAfterSeconds")).isFalse();
        assertThat(later.get("cost").asInt()).isEqualTo(6);
        assertThat(later.at("/now/remaining").asInt()).isEqualTo(4);
        assertThat(later.at("/now/retryAfterSeconds").asInt()).isPositive();
    }

    @Test
    void aBanOrABlockOnTheirAddressIsShownWithThem() {
        second.change(CLIENTS, "{'ip':'203.0.113.0/24','banFor':'1h'}");
        second.app().get("/api", "X-API-Key", "neighbour", "X-Forwarded-For", "203.0.113.9");
        second.app().get("/api", "X-API-Key", "outcast", "X-Forwarded-For", "198.51.100.9");

        eventually(() -> assertThat(
                        refused("neighbour").at("/otherBans/0/bannedBlock").asString(""))
                .isEqualTo("203.0.113.0/24"));
        assertThat(refused("outcast").at("/otherBans/0/blocked").asBoolean()).isTrue();
        assertThat(first.read(CLIENTS + "?ip=198.51.100.77", "/blocked")).isEqualTo("true");

        ok(first.delete(CLIENTS + "?ip=203.0.113.0/24"));
        assertThat(refused("neighbour").get("otherBans")).isEmpty();
    }

    @Test
    void aBanOnANameHoldsUnderARuleThatIgnoresItsCase() {
        first.change(CLIENTS, "{'client':'Mallory','banFor':'1h'}");

        JsonNode rules = first.read(CLIENTS + "?client=mallory").get("rules");

        assertThat(rules.at("/login/banned").asBoolean()).isTrue();
        assertThat(rules.at("/api/banned").asBoolean()).isFalse();
    }

    @Test
    void aNameThatNobodyHasIsUnknownAndLeadsToThoseWhoMayBeMeant() {
        second.app().statuses(2, "/login?u=Zacharias");
        String handle = refused("zacharias").get("handle").asString();

        for (String slip : List.of("zacharia", "za***", handle.substring(0, 8), "za***%20" + handle.substring(0, 8))) {
            JsonNode reply = first.read(CLIENTS + "?client=" + slip);
            assertThat(reply.get("known").asBoolean()).as(slip).isFalse();
            assertThat(reply.get("similar").findValuesAsString("handle"))
                    .as(slip)
                    .containsExactly(handle);
        }
        assertThat(first.read(CLIENTS + "?client=everyone", "/known")).isEqualTo("false");
        Instance.assertError(first.delete(CLIENTS + "?client=za***"), 400, "masked id");

        second.call("/api", "modest");
        assertThat(first.read(CLIENTS + "?client=modest", "/known")).isEqualTo("true");
    }

    @Test
    void aRulesBanIsShownWhenTheRuleCountsOnlySomeCalls() {
        second.call("/signup", "bot");
        eventually(
                () -> assertThat(second.app().get("/signup", "X-API-Key", "bot").number("Retry-After"))
                        .isGreaterThan(3600));

        JsonNode signup = first.read(CLIENTS + "?client=bot").at("/rules/signup");

        assertThat(signup.get("banned").asBoolean()).isTrue();
        assertThat(signup.get("retryAfterSeconds").asInt()).isGreaterThan(3600);
        assertThat(ok(first.delete(CLIENTS + "?client=bot"))
                        .at("/rules/signup/retryAfterSeconds")
                        .asInt(-1))
                .isZero();
    }

    @Test
    void aClientWhoIsOnlyPausedIsKnown() {
        second.app().bean(RateLimiter.class).pause("job", Client.of("idle"), Duration.ofHours(1));

        eventually(() -> assertThat(first.read(CLIENTS + "?client=idle", "/rules/job/paused"))
                .isEqualTo("true"));
        assertThat(first.read(CLIENTS + "?client=idle", "/known")).isEqualTo("true");
    }

    @Test
    void anIdThatLooksLikeAListCanBeBannedOnceItHasCalled() {
        String ban = "{'client':'Doe, Jo','banFor':'1h'}";
        Instance.assertError(first.post(CLIENTS, ban), 400, "a list");

        second.call("/api", "Doe, Jo");

        ok(first.post(CLIENTS, ban));
    }

    private JsonNode refused(String id) {
        eventually(() -> assertThat(first.read(CLIENTS + "?client=" + id).get("recentRefusals"))
                .isNotEmpty());
        return first.read(CLIENTS + "?client=" + id);
    }
}
