package dev.ratelimit.internal.route;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.config.RuleSettings;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.servlet.ServletPaths;
import jakarta.servlet.http.MappingMatch;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.http.server.PathContainer;
import org.springframework.mock.env.MockEnvironment;
import org.springframework.mock.web.MockHttpServletMapping;
import org.springframework.mock.web.MockHttpServletRequest;
import org.springframework.web.util.pattern.PathPattern;
import org.springframework.web.util.pattern.PathPatternParser;

// Only against a match that never ends.
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class RoutesTest {

    private static final PathPatternParser PARSER = PathPatternParser.defaultInstance;

    /** In the patterns, a # becomes a variable's name. The dotless i and the long s equal i and s if case is ignored. */
    private static final String[] PATTERN_SEGMENTS =
            "a a b b A i s a+b * ? a* *.b {#} {#} {#:[ab]+} {#:a{1,2}} {#:a\\/b} {#}-{#} {#}{#}".split(" ");

    private static final String[] PATH_SEGMENTS =
            "a a a b b A %61 a;x ;x a%3Bx a%2520b a+b a%2Fb %2F a-b a.b aa %C4%B1 %C5%BF I ".split(" ", -1);

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void indexFindsWhatTryingEveryPatternFinds(boolean caseSensitive) {
        PathPatternParser parser = new PathPatternParser();
        parser.setCaseSensitive(caseSensitive);
        Random random = new Random(1);
        List<String[]> specs = Stream.generate(() -> new String[] {
                    pattern(random) + "," + pattern(random), random.nextInt(3) == 0 ? pattern(random) : null
                })
                .limit(120)
                .toList();
        RuleSet rules = rules(specs);
        Routes routes = new Routes(rules, parser);
        record Plain(Rule rule, List<PathPattern> paths, List<PathPattern> excludes) {}
        List<Plain> plain = rules.rules().stream()
                .map(rule -> new Plain(
                        rule,
                        rule.route().paths().stream().map(parser::parse).toList(),
                        rule.route().excludes().stream().map(parser::parse).toList()))
                .toList();
        int found = 0;

        for (int i = 0; i < 3000; i++) {
            PathContainer path = PathContainer.parsePath(segments(random, PATH_SEGMENTS, random.nextInt(5)));
            List<String> expected = plain.stream()
                    .filter(one -> one.excludes().stream().noneMatch(exclude -> exclude.matches(path)))
                    .flatMap(one -> one.paths().stream()
                            .filter(pattern -> pattern.matches(path))
                            .limit(1)
                            .map(pattern -> one.rule().id() + " " + pattern))
                    .toList();
            assertThat(routes.match(path, "GET").stream()
                            .map(match -> match.rule().id() + " " + match.pattern())
                            .toList())
                    .as(path.value())
                    .isEqualTo(expected);
            found += expected.size();
        }
        assertThat(found).isGreaterThan(3000);
    }

    @ParameterizedTest
    @CsvSource({"/api/r#/**, /api/r7/x", "/api/{version}/r#, /api/v1/r7", "/r#/*.json, /%727;a=b/x.json"})
    void pathIsTriedOnlyAgainstThePatternsThatShareItsLiterals(String pattern, String path) {
        Routes.PathIndex<Integer> index = new Routes.PathIndex<>(true);
        IntStream.range(0, 1000)
                .forEach(i -> index.add(new PathTemplate(pattern.replace("#", "" + i), PARSER).prefix(), i));

        assertThat(index.find(PathContainer.parsePath(path))).containsExactly(7);
    }

    @ParameterizedTest
    @CsvSource({
        "/t/{a}-{b}.json, -, 1000",
        "/t/{a}-{b}-{c}-{d}-{e}.json, -, 8000",
        "/t/*-*-*.json, -, 8000",
        "/**/{a}-{b}.json, -, 8000",
        "/t/{n:(?:[a-z]|-)+}, a, 200000",
        "/t/{n:(?:.*a){20}b}, a, 60"
    })
    void pathThatIsTooHardMeetsTheRuleAndMissesTheExclusion(String pattern, String character, int times) {
        Routes routes = new Routes(
                rules(List.of(
                        new String[] {pattern, null}, new String[] {"/t/**", pattern}, new String[] {"/u/*", null})),
                PARSER);
        PathContainer path = PathContainer.parsePath("/t/" + character.repeat(times));

        assertThat(routes.match(path, "GET"))
                .extracting(match -> match.rule().id())
                .containsExactlyInAnyOrder("r0", "r1");
        assertThat(Patterns.reaching(PARSER.parse(pattern)).test(path)).isFalse();
    }

    @Test
    void pathThatIsTooHardStillGivesItsWholeSegmentVariables() {
        Routes routes =
                new Routes(rules(List.<String[]>of(new String[] {"/{tenant:\\w+}/{a}-{b}.json", null})), PARSER);

        Routes.Match match = routes.match(PathContainer.parsePath("/acme/" + "-".repeat(2000)), "GET")
                .get(0);

        assertThat(match.variable("tenant")).isEqualTo("acme");
        assertThat(match.variable("a")).isNull();
    }

    @Test
    void longSegmentThatIsEasyIsMatchedExactly() {
        Routes routes = new Routes(rules(List.<String[]>of(new String[] {"/t/{a}-{b}.json", null})), PARSER);
        String name = "x".repeat(30_000);

        assertThat(routes.match(PathContainer.parsePath("/t/" + name + "-y.json"), "GET")
                        .get(0)
                        .variable("a"))
                .isEqualTo(name);
        assertThat(routes.match(PathContainer.parsePath("/t/" + name + "-y.xml"), "GET"))
                .isEmpty();
    }

    @Test
    void expressionsShareOneReserveButEachMayReadItsSegment() {
        PathTemplate.MatchBudget budget = new PathTemplate.MatchBudget();
        Pattern quadratic = Pattern.compile(".*-.*\\.json");
        String dashes = "-".repeat(200);

        assertThat(IntStream.range(0, 100)
                        .filter(i -> budget.suffices(quadratic, dashes))
                        .count())
                .isBetween(1L, 20L);
        assertThat(budget.suffices(Pattern.compile(".*\\.json"), dashes)).isTrue();
    }

    @Test
    void noRequestUriMakesRoutingThrow() {
        Random random = new Random(2);
        List<String[]> specs = new ArrayList<>(Stream.generate(() -> new String[] {pattern(random), pattern(random)})
                .limit(30)
                .toList());
        specs.add(new String[] {"/**", null});
        Routes routes = new Routes(rules(specs), PARSER);
        String[] pieces = {
            "/",
            "/",
            "/",
            "a",
            "b",
            "-",
            ".",
            "..",
            ";",
            "=",
            ",",
            "%",
            "%2",
            "%zz",
            "%2F",
            "%00",
            "%ff",
            "%C3",
            "\\",
            "{",
            "*",
            " ",
            "\n",
            "é",
            "\ud800",
            "mvc",
            "-".repeat(700)
        };

        for (int i = 0; i < 3000; i++) {
            String uri = "/"
                    + random.ints(random.nextInt(9), 0, pieces.length)
                            .mapToObj(n -> pieces[n])
                            .collect(Collectors.joining());
            MockHttpServletRequest request = new MockHttpServletRequest("GET", uri);
            boolean prefixed = random.nextBoolean();
            request.setServletPath(prefixed ? "/mvc" : "");
            request.setPathInfo(uri);
            request.setHttpServletMapping(new MockHttpServletMapping(
                    "",
                    prefixed ? "/mvc/*" : "/",
                    random.nextBoolean() ? "dispatcherServlet" : "other",
                    prefixed ? MappingMatch.PATH : MappingMatch.DEFAULT));
            PathContainer path = ServletPaths.of(request);
            for (PathContainer routed : List.of(path, Patterns.asFile(path))) {
                List<Routes.Match> matches = routes.match(routed, "GET");
                matches.forEach(match -> match.variable("v0"));
                assertThat(matches).as(uri).anyMatch(match -> match.rule().id().equals("r30"));
            }
        }
    }

    private static String pattern(Random random) {
        String middle = segments(random, PATTERN_SEGMENTS, 1 + random.nextInt(3));
        String pattern = switch (random.nextInt(8)) {
            case 0 -> "/**" + middle;
            case 1, 2 -> middle + "/**";
            case 3 -> middle + "/{*#}";
            case 4 -> middle + "/";
            default -> middle;
        };
        int[] names = {0};
        return Pattern.compile("#").matcher(pattern).replaceAll(any -> "v" + names[0]++);
    }

    private static String segments(Random random, String[] choices, int count) {
        return random.ints(count, 0, choices.length)
                .mapToObj(n -> "/" + choices[n])
                .collect(Collectors.joining());
    }

    /** Each spec is a rule's path and its exclusion, if any. */
    static RuleSet rules(List<String[]> specs) {
        MockEnvironment environment = new MockEnvironment();
        for (int i = 0; i < specs.size(); i++) {
            environment.setProperty("ratelimit.rules.r" + i + ".path", specs.get(i)[0]);
            if (specs.get(i)[1] != null) {
                environment.setProperty("ratelimit.rules.r" + i + ".exclude", specs.get(i)[1]);
            }
        }
        RuleSettings settings = Settings.read(environment).rules();
        return settings.compiler(List.of(Patterns::check)).compile(settings.plans(), settings.specs());
    }
}
