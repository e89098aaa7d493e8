package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.OVERVIEW;
import static dev.ratelimit.operate.Instance.PLANS;
import static dev.ratelimit.operate.Instance.RULES;
import static dev.ratelimit.operate.Instance.assertError;
import static dev.ratelimit.operate.Instance.ok;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Conditions as operators read and change them. */
class LiveConditionsTest {

    @AutoClose
    private static final Instance ONE = Instance.inMemory(
            "ratelimit.rules.api.path=/api",
            "ratelimit.rules.api.limit=0",
            "ratelimit.rules.api.when=Header: X-API-Key = test-*");

    @Test
    void conditionIsShownReplacedClearedAndReverted() {
        assertThat(ONE.read(OVERVIEW + "?path=/api", "/rules/api/when/0")).isEqualTo("header:X-API-Key=test-*");
        assertThat(statuses()).containsExactly(429, 200);

        ONE.change(RULES + "api", "{'when':'plan:free','unless':'header:X-API-Key=test-1'}");
        assertThat(statuses()).containsExactly(200, 429);

        ONE.change(RULES + "api", "{'when':'','unless':''}");
        assertThat(statuses()).containsExactly(429, 429);

        ok(ONE.delete(RULES + "api"));
        assertThat(statuses()).containsExactly(429, 200);
    }

    @Test
    void planCannotBeDeletedWhileAConditionNamesIt() {
        ONE.change(PLANS + "trial", "{'limit':'1/h'}");
        ONE.change(RULES + "trials", "{'path':'/trials','when':'plan:trial'}");

        assertError(ONE.delete(PLANS + "trial"), 400, "plan:trial");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            guest                               | Use one of: anonymous, plan:NAME
            !anonymous                          | unless says 'not'
            anonymous:false                     | Use one of
            anonymous and plan:free             | Use one of
            header:                             | Use one of
            header:X-A!=b                       | Use one of
            header:X-A=                         | NAME alone for any value
            header:X-A==b                       | NAME=VALUE
            param:a=*b                          | can only end the value
            authority:A=b                       | takes =VALUE
            authority:ROLE_*                    | Use one of
            plan:gold                           | Define the plan first
            bean:missing                        | no KeyResolver bean named 'missing'
            ip:10.0.0.0/33                      | CIDR block
            host:example.com:8080               | no scheme or port
            plan:free, plan:paid                | Write a rule for each
            ip:10.0.0.0/8, ip:192.168.0.0/16    | Write a rule for each
            host:a.example, host:b.example      | Write a rule for each
            header:X-A=1, header:x-a=2          | Write a rule for each
            """)
    void badTermIsRefused(String terms, String advice) {
        assertError(ONE.post(RULES + "api", "{'when':'" + terms + "'}"), 400, advice);
    }

    @Test
    void unlessMayNotRuleOutAllThatWhenAsksFor() {
        assertError(ONE.post(RULES + "api", "{'unless':'header:X-API-Key'}"), 400, "rules out every request");
    }

    @Test
    void badTermStopsStartUp() {
        assertThatThrownBy(() ->
                        Instance.inMemory("ratelimit.rules.api.path=/api", "ratelimit.rules.api.unless=bean:missing"))
                .rootCause()
                .hasMessageContainingAll("ratelimit.rules.api.unless", "no KeyResolver bean");
    }

    private static List<Integer> statuses() {
        return List.of(
                ONE.call("/api", "test-1").status(), ONE.call("/api", "real").status());
    }
}
