package dev.ratelimit.internal.config;

import static dev.ratelimit.internal.config.Typed.properties;
import static dev.ratelimit.internal.config.Typed.variables;
import static dev.ratelimit.internal.config.Typed.yaml;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.ratelimit.autoconfigure.RateLimitAutoConfiguration;
import java.io.IOException;
import java.nio.charset.Charset;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.env.PropertiesPropertySourceLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.core.env.PropertySource;
import org.springframework.core.io.ByteArrayResource;

class StraySettingsTest {

    private static final String RULE = "ratelimit:\n  rules:\n    api:\n      path: /api/**\n";
    private static final String OUTSIDE = "is not read as one";

    static Stream<Arguments> strays() {
        return Stream.of(
                arguments(properties("ratelimit.rules.api.path=/api/**\u00a0"), "U+00A0"),
                arguments(properties("ratelimit.client.members.paid=secret\u00a0"), "U+00A0"),
                arguments(properties("ratelimit.client.members.paid=\u201csecret\u201d"), "ISO-8859-1"),
                arguments(properties("ratelimit.rules.api.path=/b\u00fccher"), "ISO-8859-1"),
                arguments(yaml("ratelimit.client.members.paid: [\u201csecret\u201d]"), "U+201C"),
                arguments(yaml("ratelimit.client.members.paid: [secret\u200b]"), "U+200B"),
                arguments(yaml("ratelimit.client.key: param:user\u2011name"), "U+2011"),
                arguments(yaml(RULE.replace("  ", "\u00a0\u00a0")), "Indent with plain spaces"),
                arguments(yaml(RULE.replace("  ", "\u00a0 ")), "Indent with plain spaces"),
                arguments(yaml(RULE + "\u00a0".repeat(6) + "limit: 3/min"), "5:14. A no-break space"),
                arguments(yaml("spring:\n" + RULE.indent(2)), OUTSIDE),
                arguments(yaml(RULE.replace("\n  ", "\n")), OUTSIDE),
                arguments(yaml(RULE.replace("ratelimit", "ratelimits")), OUTSIDE),
                arguments(yaml(RULE.replace("ratelimit", "rate-limiter")), OUTSIDE),
                arguments(yaml(RULE + "plans:\n  free: 3/min"), OUTSIDE),
                arguments(properties("ratelimt.plans.free=3/min"), OUTSIDE),
                arguments(variables("RATE_LIMIT_RULES_API_PATH=/api/**"), OUTSIDE),
                arguments(variables("RATELIMIT_RULE_API_PATH=/api/**"), OUTSIDE),
                arguments(variables("RATELIMIT_PLAN_FREE=3/min"), OUTSIDE));
    }

    @ParameterizedTest
    @MethodSource("strays")
    void oneWarningNamesTheCauseAndNoSecret(PropertySource<?> source, String cause) {
        assertThat(warnings(source)).singleElement().asString().contains(cause).doesNotContain("secret");
    }

    @ParameterizedTest
    @ValueSource(strings = {"UTF-16", "UTF-16LE", "UTF-16BE"})
    void utf16IsNamed(String charset) throws IOException {
        assertThat(warnings(saved("ratelimit.rules.api.path=/api/**\r\n", charset)))
                .singleElement()
                .asString()
                .contains("U+0000", "ISO-8859-1");
        assertThatThrownBy(() -> Typed.rules(saved("ratelimit.plans.free=3/min", charset)))
                .hasMessageContainingAll("U+0000", "ISO-8859-1");
    }

    @Test
    void anErrorNamesTheCharacterThatCausedIt() {
        assertThatThrownBy(() -> Typed.rules(properties("ratelimit.plans.free=3/min\u00a0")))
                .hasMessageContaining("U+00A0");
        assertThatThrownBy(() -> Typed.rules(yaml("ratelimit.plans.free: 3/\u200bmin")))
                .hasMessageContaining("'3/<U+200B>min'");
        assertThatThrownBy(() -> Typed.rules(yaml("ratelimit.client.key: header:X\u2011Key")))
                .hasMessageContaining("U+2011");
    }

    @Test
    void goodSettingsAndOtherPeoplesGetNoWarning() {
        assertThat(warnings(
                        yaml(RULE.replace("ratelimit", "rate-limit") + "      exclude: /b\u00fccher\n"
                                + "      plans.paid: ${RATE_LIMIT_PLAN_PAID}\n"
                                + "resilience4j.ratelimiter.instances.api.limit-for-period: 5\n"
                                + "greeting: \u201chello\u201d"),
                        yaml("rules.tax.path: /tax.drl\nplans.free: 0"),
                        variables(
                                "RATE_LIMIT_PLAN_PAID=5/s",
                                "RATELIMIT_REDIS_PORT=tcp://10.0.0.1:6379",
                                "RATELIMIT_PLAN_EXTENDS_PRO=paid",
                                "RATELIMIT_RULES_API_LIMIT=5/s")))
                .isEmpty();
    }

    @Test
    @ExtendWith(OutputCaptureExtension.class)
    void startUpWarnsAndGoesOn(CapturedOutput output) {
        new ApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(RateLimitAutoConfiguration.class))
                .withPropertyValues("spring.ratelimit.rules.api.path=/api/**")
                .run(context -> assertThat(context).hasNotFailed());
        assertThat(output.getAll()).containsOnlyOnce(OUTSIDE);
    }

    private static PropertySource<?> saved(String text, String charset) throws IOException {
        return new PropertiesPropertySourceLoader()
                .load("file", new ByteArrayResource(text.getBytes(Charset.forName(charset))))
                .get(0);
    }

    private static List<String> warnings(PropertySource<?>... sources) {
        return StraySettings.in(Typed.environment(sources));
    }
}
