package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.HASH;
import static dev.ratelimit.operate.Instance.OVERVIEW;
import static dev.ratelimit.operate.Instance.RULES;
import static dev.ratelimit.operate.Instance.assertError;
import static dev.ratelimit.operate.Instance.eventually;
import static dev.ratelimit.operate.Instance.ok;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.RateLimiter;
import dev.ratelimit.app.App;
import dev.ratelimit.app.Echo;
import dev.ratelimit.app.Reply;
import dev.ratelimit.testing.RedisProcess;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.security.authentication.AuthenticationManager;
import org.springframework.security.authentication.BadCredentialsException;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.web.SecurityFilterChain;

/** No live edit moves a rule behind Spring Security, which answers a login itself. */
@Tag("servers")
class LoginRuleEditsTest {

    @AutoClose
    private static final RedisProcess REDIS = RedisProcess.start();

    @AutoClose
    private static final Instance ONE = new Instance(App.startSecured(
            List.of(Echo.class, Security.class),
            Instance.open(
                    "ratelimit.operator-role=none",
                    "ratelimit.redis.url=" + REDIS.url(),
                    "ratelimit.redis.timeout=10s",
                    "ratelimit.redis.key-prefix=ops",
                    "ratelimit.client.plan-from=authority:PLAN_",
                    "ratelimit.rules.login.path=/login",
                    "ratelimit.rules.login.key=ip",
                    "ratelimit.rules.login.limit=5/h",
                    "ratelimit.rules.tiered.path=/tiered",
                    "ratelimit.rules.tiered.key=ip",
                    "ratelimit.rules.tiered.limit=5/h",
                    "ratelimit.rules.tiered.plans.paid=9/h",
                    "ratelimit.rules.api.path=/api",
                    "ratelimit.rules.api.key=principal")));

    @Configuration(proxyBeanMethods = false)
    static class Security {

        @Bean
        SecurityFilterChain chain(HttpSecurity http) {
            return http.csrf(csrf -> csrf.disable())
                    .formLogin(Customizer.withDefaults())
                    .build();
        }

        @Bean
        AuthenticationManager nobody() {
            return attempt -> {
                throw new BadCredentialsException("wrong");
            };
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"{'plans':'paid=9/h'}", "{'key':'principal'}", "{'key':'ip,client','limit':'9/h'}"})
    void editThatWouldHideLoginsIsRefused(String edit) {
        ONE.app().bean(RateLimiter.class).resetAll();
        Object revision = REDIS.command("HGET", HASH, "revision");

        Reply reply = ONE.post(RULES + "login", edit);

        assertError(reply, 400, "such as logins");
        assertError(reply, 400, "create a second rule");
        assertThat(REDIS.command("HGET", HASH, "revision")).isEqualTo(revision);
        assertThat(IntStream.range(0, 7)
                        .map(i -> ONE.app()
                                .send("POST", "/login?username=a&password=b", "")
                                .status()))
                .containsExactly(302, 302, 302, 302, 302, 429, 429);
    }

    @Test
    void ruleWhoseOwnLimitGuardsLoginsKeepsDoingSo() {
        assertError(ONE.post(RULES + "tiered", "{'key':'principal'}"), 400, "such as logins");
        ONE.change(RULES + "tiered", "{'plans':'paid=20/h'}");
    }

    @Test
    void otherEditsAndDeletionsApply() {
        ONE.change(RULES + "login", "{'limit':'9/h','key':'param:username'}");
        ONE.change(RULES + "second", "{'path':'/login','key':'principal'}");
        ONE.change(RULES + "api", "{'plans':'paid=9/h'}");
        ONE.change(RULES + "api", "{'key':'global'}");
        ok(ONE.delete(RULES + "api"));
        ONE.change(RULES + "api", "{'key':'ip','limit':'1/h'}");

        assertThat(ok(ONE.delete(RULES + "api")).at("/key/0").asString()).isEqualTo("principal");
        ok(ONE.delete(RULES + "second"));
        ok(ONE.delete(RULES + "login"));
    }

    @Test
    void entryThatIsAlreadyStoredApplies() {
        REDIS.command(
                "HSET", HASH, "format", "1", "epoch", "old", "revision", "1", "rule:login", "key=principal&name=login");

        eventually(() -> assertThat(ONE.read(RULES + "login", "/key/0")).isEqualTo("principal"));
        assertThat(ONE.read(OVERVIEW).get("overridesNotApplied")).isEmpty();
        ok(ONE.delete(RULES + "login"));
    }
}
