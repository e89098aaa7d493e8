package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.CLIENTS;
import static dev.ratelimit.operate.Instance.OVERVIEW;
import static dev.ratelimit.operate.Instance.RULES;
import static dev.ratelimit.operate.Instance.eventually;
import static dev.ratelimit.operate.Instance.json;
import static dev.ratelimit.operate.Instance.ok;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Subscription;
import dev.ratelimit.SubscriptionLookup;
import dev.ratelimit.testing.MutableClock;
import java.time.Duration;
import java.util.Optional;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import tools.jackson.databind.JsonNode;

@ExtendWith(OutputCaptureExtension.class)
@Tag("servers")
class SwitchesTest {

    private static Instance one;

    static class Beans {
        @Bean
        MutableClock rateLimitClock() {
            return new MutableClock();
        }

        @Bean
        SubscriptionLookup subscriptions() {
            return id -> Optional.of(Subscription.of("paid").withLimit("api", "10/h"))
                    .filter(any -> id.equals("special"));
        }
    }

    @BeforeAll
    static void start() {
        one = Instance.with(
                Beans.class,
                "ratelimit.client.trusted-proxies=127.0.0.1",
                "ratelimit.block=198.51.100.0/24",
                "ratelimit.rules.api.path=/api",
                "ratelimit.rules.api.limit=2/30d",
                "ratelimit.rules.mixed.path=/mixed",
                "ratelimit.rules.mixed.limit=5/s burst 7, 3 concurrent, 1000/month",
                "ratelimit.rules.log.path=/log",
                "ratelimit.rules.log.algorithm=sliding-log",
                "ratelimit.rules.log.limit=900/h",
                "ratelimit.rules.huge.path=/huge",
                "ratelimit.rules.huge.limit=1,000,000,000/s",
                "ratelimit.rules.jobs.programmatic=true",
                "ratelimit.rules.jobs.limit=0");
    }

    @AfterEach
    void switchBack() {
        ok(one.delete(OVERVIEW));
    }

    @AfterAll
    static void stop() {
        one.close();
    }

    @Test
    void shadowCountsAndRefusesNothing() {
        one.change(OVERVIEW, "{'mode':'shadow'}");

        assertThat(one.calls(3, "/api", "shadowed")).containsOnly(200);
        eventually(
                () -> assertThat(one.read(RULES + "api", "/counts/wouldRefuse")).isEqualTo("1"));
        assertThat(one.read(RULES + "api", "/shadow"))
                .as("the rule's own field")
                .isEqualTo("false");

        one.change(OVERVIEW, "{'mode':'enforce'}");
        assertThat(one.call("/api", "shadowed").status()).isEqualTo(429);
    }

    @Test
    void offCountsNothing() {
        one.change(OVERVIEW, "{'mode':'off'}");

        assertThat(one.calls(3, "/api", "uncounted")).containsOnly(200);

        ok(one.delete(OVERVIEW));
        assertThat(one.calls(3, "/api", "uncounted")).containsExactly(200, 200, 429);
    }

    @ParameterizedTest
    @ValueSource(strings = {"shadow", "off"})
    void modeReachesCodeButLeavesBlocksAndBans(String mode) {
        one.change(CLIENTS, "{'client':'banned','banFor':'1d'}");
        one.change(CLIENTS, "{'ip':'203.0.113.0/24','banFor':'1d'}");

        one.change(OVERVIEW, "{'mode':'" + mode + "'}");

        RateLimiter limiter = one.app().bean(RateLimiter.class);
        assertThat(limiter.tryAcquire("jobs", Client.of("anyone")).allowed()).isTrue();
        assertThat(one.call("/api", "banned").status()).isEqualTo(429);
        assertThat(one.app().get("/api", "X-Forwarded-For", "203.0.113.9").status())
                .isEqualTo(429);
        assertThat(one.app().get("/api", "X-Forwarded-For", "198.51.100.9").status())
                .isEqualTo(403);
    }

    @Test
    void healthGaugeAndLogShowThatLimitsAreNotEnforced(CapturedOutput log) {
        one.change(OVERVIEW, "{'mode':'off','scale':2,'for':'30m'}");

        assertThat(one.read("/actuator/health").at("/components/ratelimit")).isEqualTo(json("""
                {'status':'UP','details':{'type':'memory','state':'up','degraded':false,'enforcing':false,
                 'mode':'off','scale':2}}"""));
        assertThat(meters()).contains("ratelimit_enforcing 0.0", "ratelimit_scale 2.0");
        assertThat(log.getAll()).contains("Rate limits are not being enforced: the mode is off.");

        pass(Duration.ofMinutes(30));

        assertThat(meters()).contains("ratelimit_enforcing 1.0", "ratelimit_scale 1.0");
        assertThat(one.read("/actuator/health", "/components/ratelimit/details/enforcing"))
                .isEmpty();
        assertThat(log.getAll()).contains("Rate limits are being enforced again.");
    }

    @Test
    void healthAndGaugeAgreeThatADisabledStarterEnforcesNothing() {
        try (Instance off = Instance.inMemory("ratelimit.enabled=false")) {
            assertThat(off.app().get("/actuator/prometheus").body()).contains("ratelimit_enforcing 0.0");
            assertThat(off.read("/actuator/health", "/components/ratelimit/details/enforcing"))
                    .isEqualTo("false");
        }
    }

    @Test
    void scaleAppliesUntilItEnds() {
        one.change(OVERVIEW, "{'scale':2,'for':'10m'}");
        assertThat(one.calls(5, "/api", "doubled")).containsExactly(200, 200, 200, 200, 429);

        pass(Duration.ofMinutes(10));

        assertThat(one.calls(3, "/api", "afterwards")).containsExactly(200, 200, 429);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            0.5   | mixed | 3/s burst 4, 2 concurrent, 1000/month
            0.001 | mixed | 1/s, 1 concurrent, 1000/month
            1000  | log   | 10000/h
            1000  | huge  | 1000000000/s
            1000  | jobs  | 0
            """)
    void scaleRoundsUpLeavesMonthsAndStopsAtWhatCanBeCounted(String scale, String rule, String limit) {
        one.change(OVERVIEW, "{'scale':" + scale + "}");

        assertThat(one.read(RULES + rule, "/plans/free")).isEqualTo(limit);
        assertThat(one.call("/" + rule, "scaled" + scale).status()).isEqualTo(200);
    }

    @Test
    void scaleAppliesToACustomersOwnLimit() {
        assertThat(one.call("/api", "special").number("X-RateLimit-Limit")).isEqualTo(10);
        one.change(OVERVIEW, "{'scale':0.5}");
        assertThat(one.call("/api", "special").number("X-RateLimit-Limit")).isEqualTo(5);
        ok(one.delete(OVERVIEW));
        assertThat(one.call("/api", "special").number("X-RateLimit-Limit")).isEqualTo(10);
    }

    @Test
    void instanceSwitchLiesAboveTheFleets() {
        one.change(OVERVIEW, "{'mode':'shadow','scale':3}");

        JsonNode reply = one.change(OVERVIEW, "{'mode':'off','scope':'instance','for':'1m'}");

        assertThat(reply.get("sources")).isEqualTo(json("{'mode':'instance','scale':'live'}"));
        assertThat(reply.at("/temporary/mode/then").asString()).isEqualTo("shadow");
        assertThat(reply.get("appliesTo").asString()).startsWith("this instance only");
        pass(Duration.ofMinutes(1));
        assertThat(one.read(OVERVIEW, "/mode")).isEqualTo("shadow");
    }

    @Test
    void oneSwitchCanBeDroppedAlone() {
        one.change(OVERVIEW, "{'mode':'shadow','scale':3}");

        JsonNode reply = ok(one.delete(OVERVIEW + "?field=mode"));

        assertThat(reply.get("mode").asString()).isEqualTo("enforce");
        assertThat(reply.get("scale").asInt()).isEqualTo(3);
    }

    private static String meters() {
        return one.app().get("/actuator/prometheus").body();
    }

    private static void pass(Duration time) {
        one.app().bean(MutableClock.class).advance(time);
    }
}
