package dev.ratelimit.internal.config;

import static dev.ratelimit.internal.config.Typed.properties;
import static dev.ratelimit.internal.config.Typed.variables;
import static dev.ratelimit.internal.config.Typed.yaml;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.autoconfigure.RateLimitAutoConfiguration;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.diagnostics.FailureAnalysis;
import org.springframework.boot.test.context.runner.WebApplicationContextRunner;
import org.springframework.core.env.PropertySource;

/** Each mistake stops start-up with the place, the value and the fix. */
class BadSettingsTest {

    private static final String SECRET = "s3cretvalue";

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            enabled                | maybe           | true or false
            plans.free             | 60              | N/PERIOD
            plans.gold             | 5/year          | 90d
            client.key             | heder:X         | header:NAME
            client.key             | global          | principal, ip
            client.plan-from       | role            | claim:NAME
            client.plan-from       | header:X-Plan   | trusted-proxies
            client.key             | bean:missing    | no KeyResolver bean named 'missing'
            client.unlisted        | refuse          | client, anonymous
            client.default-plan    | gold            | free, paid
            client.anonymous-plan  | gold            | free, paid
            client.trusted-proxies | proxy.internal  | CIDR
            client.ipv6-prefix     | 129             | 1 to 128
            exempt                 | 10.0.0.0/33     | CIDR
            block                  | 10.0.0.*        | CIDR
            store                  | hazelcast       | auto, memory, redis, postgres, proxy-manager
            store                  | redis           | Say where Redis is
            redis.timeout          | 100             | a number and a unit
            redis.timeout          | 0               | at least 1ms
            redis.key-prefix       | rl:{a}          | ASCII letters
            memory.max-buckets     | 0               | from 1 to
            on-store-failure       | allow           | local, open, closed
            fallback-share         | 0               | above 0 and up to 1
            region-share           | 50%             | such as 0.25
            tolerance              | 5               | with its sign
            rules.api.tolerance    | 51%             | up to 50%
            max-waiting            | -1              | from 0 to
            response.headers       | ietf            | ietf-draft-11
            response.headers       | none,x-ratelimit | stands alone
            response.headers       | ietf-draft-11,ietf-draft-12 | Choose one
            response.retry-jitter  | 2h              | at most 1h
            rules.api.path         | /a/{id          | path patterns
            rules.api.path         | /a /b           | separated by commas
            rules.api.path         | /a?page=1       | path patterns
            rules.api.path         | /a/** # all     | A comment needs a line of its own
            rules.api.path         | /a;/b           | commas
            rules.api.path         | /a/**#all       | Remove the #
            rules.api.path         | /a//b           | second slash
            rules.api.path         | ^/a/.*$         | path patterns
            rules.api.path         | /users/:id      | /users/{id}
            rules.api.path         | /caf%C3%A9      | decoded path
            rules.api.key          | param:a;ip      | param:NAME
            rules.api.exclude      | /a/**/b/**      | path patterns
            rules.api.method       | FETCH           | get, head, post
            rules.api.key          | heder:X         | header:NAME
            rules.api.key          | #id             | only in @RateLimited
            rules.api.key          | global,ip       | cannot be combined
            rules.api.key          | path:id         | has no variable {id}
            rules.api.key          | bean:missing    | no KeyResolver bean named 'missing'
            rules.api.limit        | 5/fortnight     | N/PERIOD
            rules.api.limit        | 5/min,9/60s     | different period
            rules.api.plans.paid   | lots            | N/PERIOD
            rules.api.algorithm    | gcra            | token-bucket, fixed-window
            rules.api.cost         | #n              | whole number
            rules.api.count        | errors          | all, failures, successes
            rules.api.max-wait     | 2               | a number and a unit
            rules.api.ban          | 15              | a number and a unit
            rules.api.shadow       | dry             | true or false
            """)
    void badValueIsNamedWithItsPropertyAndTheFix(String property, String value, String fix) {
        FailureAnalysis analysis =
                analysis(properties("ratelimit.rules.api.path=/a", "ratelimit." + property + "=" + value));

        assertThat(analysis.getDescription()).isEqualTo("ratelimit." + property + " has the value '" + value + "'.");
        assertThat(analysis.getAction()).contains(fix);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            {enable: true}                                | ratelimit.enable is not a property | enabled
            {rules: [{name: api, path: /a}]}              | ratelimit.rules is written as a list | under its name
            rules.api.path=/a                             | ratelimit is a heading | indentation
            {rules: {api: {path: “/a/**”}}}               | has the value '“/a/**”' | typographic quote
            {rules: {api: {path: -/a}}}                   | has the value '-/a' | space after the dash
            {redis: {host: a}}                            | ratelimit.redis.host is not a property | key-prefix, timeout, url
            {redis: a}                                    | ratelimit.redis is a heading | key-prefix, timeout, url
            {rule: {api: {path: /a}}}                     | ratelimit.rule.api.path is not a property | rules
            {rules: {api: {path: /a, limt: 1/s}}}         | ratelimit.rules.api.limt is not a property | limit
            {rules: {api: 5/min}}                         | ratelimit.rules.api is a heading | limit
            {rules: {api: null}}                          | ratelimit.rules.api is a heading | path
            {rules: {path: /a, limit: 1/s}}               | is a heading | indentation
            {rules: {api.v1: {path: /a}}}                 | ratelimit.rules.api.v1.path is not a property | spelling
            {rules: {'[a b]': {path: /a}}}                | has the name 'a b' | letters, digits and dashes
            {rules: {api: {path: null}}}                  | ratelimit.rules.api.path is empty | Give it a value
            {rules: {api: {path: []}}}                    | ratelimit.rules.api.path is empty | Give it a value
            {rules: {api: {path: /a, limit: ''}}}         | ratelimit.rules.api.limit is empty | Give it a value
            {rules: {api: {path: /a, 'limit[1]': 1/s}}}   | ratelimit.rules.api.limit[1] is not a property | without gaps
            {rules: {api: {path: /a, limit: '${LIMIT}'}}} | refers to ${LIMIT}, which is not set | Set it
            {rules: {api: {limit: 1/s}}}                  | ratelimit.rules.api has no path | programmatic: true
            {rules: {api: {method: GET}}}                 | Rule 'api' has no path | Add one
            {rules: {api: {path: /a, plans: {gold: 1/s}}}} | ratelimit.rules.api.plans.gold names a plan | free, paid
            {rules: {v1-1: {path: /a}, v11: {path: /b}}}  | is set twice in one file | rename it
            {rules: {api: {path: /a, algorithm: leaky-bucket}}} | Rule 'api' has no max-wait | such as 2s
            {rules: {api: {path: /a, algorithm: sliding-log, max-wait: 1s}}} | max-wait has the value '1s' | Remove max-wait
            {rules: {api: {path: /a, algorithm: fixed-window, limit: 1/s burst 2}}} | limit has the value '1/s burst 2' | no burst
            {rules: {api: {path: /a, algorithm: sliding-log, limit: 10001/h}}} | limit has the value '10001/h' | sliding-counter
            {rules: {api: {path: /a, key: global, ban: 1m}}} | ratelimit.rules.api.ban has the value '1m' | Remove it
            {client: {members: {gold: [abc]}}}            | ratelimit.client.members has the value 'gold' | free, paid
            {client: {members: {paid: [00123]}}}          | ratelimit.client.members.paid has an id that YAML read as a number | quotes
            {client: {members: {paid: ['${PAID_KEY}']}}}  | ratelimit.client.members.paid refers to ${PAID_KEY} | Set it
            """)
    void badStructureIsNamedWithTheFix(String settings, String problem, String fix) {
        FailureAnalysis analysis = analysis(yaml("ratelimit: " + settings));

        assertThat(analysis.getDescription()).contains(problem);
        assertThat(analysis.getAction()).contains(fix);
    }

    @ParameterizedTest
    @MethodSource
    void secretIsNeverEchoed(PropertySource<?> source) {
        Throwable failure = failure(source);
        StringWriter trace = new StringWriter();
        failure.printStackTrace(new PrintWriter(trace));

        assertThat(new InvalidSettingFailureAnalyzer().analyze(failure)).isNotNull();
        assertThat(trace.toString()).doesNotContainIgnoringCase(SECRET);
    }

    static Stream<PropertySource<?>> secretIsNeverEchoed() {
        return Stream.of(
                properties("ratelimit.redis.url=http://:" + SECRET + "@127.0.0.1"),
                properties("ratelimit.redis.url=redis://:pa${" + SECRET + "@127.0.0.1"),
                properties("ratelimit.redis.password=" + SECRET),
                properties("ratelimit.client.members=" + SECRET),
                properties("ratelimit.client.members.gold=" + SECRET),
                properties("ratelimit.client.members.paid=" + SECRET + " # Acme"),
                properties("ratelimit.client.members.paid=" + SECRET + ",${UNSET}"),
                properties("ratelimit.client.members.paid=" + SECRET + ",${a}", "a=${ratelimit.client.members.paid}"),
                properties("ratelimit.client.members.paid=" + SECRET, "ratelimit.client.members.free=" + SECRET),
                properties("ratelimit.client.members." + SECRET + "=paid"),
                properties("ratelimit.client.members[" + SECRET + "/+]=paid"),
                properties("ratelimit.client.members.paid." + SECRET + "=true"),
                variables("RATELIMIT_CLIENT_MEMBERS_PAID_S3CRETVALUE=true"));
    }

    private static FailureAnalysis analysis(PropertySource<?> source) {
        Throwable failure = failure(source);
        FailureAnalysis analysis = new InvalidSettingFailureAnalyzer().analyze(failure);
        assertThat(analysis).as("analysis of %s", failure).isNotNull();
        return analysis;
    }

    private static Throwable failure(PropertySource<?> source) {
        AtomicReference<Throwable> failure = new AtomicReference<>();
        new WebApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(RateLimitAutoConfiguration.class))
                .withInitializer(
                        context -> context.getEnvironment().getPropertySources().addFirst(source))
                .run(context -> failure.set(context.getStartupFailure()));
        assertThat(failure.get()).as("start-up failure").isNotNull();
        return failure.get();
    }
}
