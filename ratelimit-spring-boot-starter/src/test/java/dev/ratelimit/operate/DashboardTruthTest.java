package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.CLIENTS;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.app.App;
import dev.ratelimit.app.Echo;
import dev.ratelimit.internal.support.FleetSize;
import dev.ratelimit.testing.Browser;
import dev.ratelimit.testing.NginxProcess;
import dev.ratelimit.testing.RedisProcess;
import dev.ratelimit.web.ClientResolver;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.http.HttpHeaders;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.annotation.web.configurers.CsrfConfigurer;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.crypto.password.PasswordEncoder;
import org.springframework.security.provisioning.InMemoryUserDetailsManager;
import org.springframework.security.web.SecurityFilterChain;

/** The dashboard states nothing false, of two instances behind a balancer and Spring Security. Redis fails last. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
@Tag("servers")
class DashboardTruthTest {

    private static final String PAGE = "/actuator/ratelimitui";
    private static final String LIMITS = card("Limits");
    private static final String REFUSALS = card("Recent refusals");

    private static RedisProcess redis;
    private static App one;
    private static App two;
    private static NginxProcess balancer;
    private static Browser browser;

    @Configuration(proxyBeanMethods = false)
    static class Operators {
        @Bean
        SecurityFilterChain chain(HttpSecurity http) throws Exception {
            return http.authorizeHttpRequests(requests -> requests.requestMatchers("/actuator/**")
                            .authenticated()
                            .anyRequest()
                            .permitAll())
                    .formLogin(Customizer.withDefaults())
                    .httpBasic(Customizer.withDefaults())
                    .csrf(CsrfConfigurer::spa)
                    .build();
        }

        @Bean
        PasswordEncoder plainText() {
            return new PasswordEncoder() {
                @Override
                public @Nullable String encode(@Nullable CharSequence raw) {
                    return String.valueOf(raw);
                }

                @Override
                public boolean matches(@Nullable CharSequence raw, @Nullable String stored) {
                    return String.valueOf(raw).equals(stored);
                }
            };
        }

        @Bean
        UserDetailsService users() {
            return new InMemoryUserDetailsManager(
                    User.withUsername("olga")
                            .password("secret")
                            .roles("OPERATOR")
                            .build(),
                    User.withUsername("vera").password("secret").roles("VIEWER").build());
        }

        /** A key tells its plan. */
        @Bean
        ClientResolver keys() {
            return request -> Optional.ofNullable(request.getHeader("X-API-Key"))
                    .map(key -> Client.of(key, key.startsWith("trial") ? "trial" : "free"));
        }
    }

    @BeforeAll
    static void start(@TempDir Path folder) {
        assumeTrue(NginxProcess.program().isPresent(), "NGINX is not installed.");
        redis = RedisProcess.start();
        one = startInstance();
        two = startInstance();
        balancer = new NginxProcess(
                folder,
                "upstream both { server 127.0.0.1:%d; server 127.0.0.1:%d; }".formatted(one.port(), two.port()),
                "location / { proxy_pass http://both; proxy_set_header Host $http_host; }");
        browser = new Browser();
        browser.driver().executeCdpCommand("Network.enable", Map.of());
    }

    @AfterAll
    static void stop() throws Exception {
        for (AutoCloseable each : new AutoCloseable[] {browser, balancer, one, two, redis}) {
            if (each != null) {
                each.close();
            }
        }
    }

    @BeforeEach
    void signIn() {
        signInAs("olga");
    }

    @Test
    @Order(1)
    void aClientIsShownOnThePlanThatRefusedThemWithTheDateOfTheirMonth() {
        two.statuses(3, "/api", "X-API-Key", "trial-key");
        two.statuses(2, "/door", "X-API-Key", "trial-key", "X-Forwarded-For", "192.0.2.1");

        browser.open(balancer.url() + PAGE)
                .waitFor(card("Most refused"), "192.0.2.1")
                .click("tr***")
                .waitFor("On the plan trial when last refused")
                .waitFor(LIMITS, "2/month 0 of 2 left, renews")
                .waitFor(LIMITS, "door Counted as 192.0.2.1 1/h 0 of 1 left")
                .waitFor(REFUSALS, "2/month on trial api tr***")
                .waitFor(REFUSALS, " s until ")
                .screenshot("why-refused")
                .click("Reset")
                .waitFor("dialog", "192.0.2.1")
                .waitFor(".preview", "api, 2/month 0 of 2 left → Full")
                .click("Reset")
                .waitFor(".toast", "still refused as 192.0.2.1")
                .click("192.0.2.1")
                .waitFor("h1", "192.0.2.1")
                .waitFor(LIMITS, "Fits in");
    }

    @Test
    @Order(2)
    void findOpensTheRealClientOrSaysThatNoneIsKnown() {
        two.statuses(2, "/name?u=Alice");
        two.statuses(2, "/all");
        two.statuses(1, "/api", "X-API-Key", "quiet-key");
        browser.open(balancer.url() + PAGE + "#/clients").waitFor(card("Most refused"), "All callers together");
        String handle = browser.text("a[href^='#/clients/h_'] + .note").strip();

        find("trial-ke")
                .waitFor("No client is known by that name.")
                .waitFor("These look alike: tr***")
                .screenshot("find");
        find("everyone")
                .waitFor("These look alike: All callers together")
                .click("All callers together")
                .waitFor("This is no client");
        find("tr***").waitFor("On the plan trial");
        find(handle).waitFor(".heading", handle);
        find("Alice").waitFor("h1", "a***").waitFor(LIMITS, "name 1/h 0 of 1 left");
        find("quiet-key").waitFor("Plan unknown").waitFor(LIMITS, "Unknown On free: fits");
        find("nobody-at-all").click("Open it anyway").waitFor("Nothing is known by this name.");
        assertThat(browser.text("main")).doesNotContain("Fits", "Reset");

        two.bean(RateLimiter.class).pause("name", Client.of("idle-key"), Duration.ofHours(1));
        browser.eventually(() -> assertThat(one.get(CLIENTS + "?client=idle-key", "Authorization", basic("olga"))
                        .body())
                .contains("paused"));
        find("idle-key")
                .waitFor(LIMITS, "Paused for")
                .click("Reset")
                .waitFor(".preview", "name Paused → No pause")
                .click("Cancel");
    }

    @Test
    @Order(3)
    void findAccountOpensItAndAReloadKeepsIt() {
        two.statuses(2, "/org", "X-API-Key", "employee", "X-Org", "acme-corp");

        browser.click("Clients")
                .type("Find a client", "no-such-corp")
                .click("Find account")
                .waitFor("No account is known")
                .type("Find a client", "acme-corp")
                .click("Find account")
                .waitFor("h1", "account ac***")
                .waitFor(LIMITS, "org 1/h 0 of 1 left")
                .waitFor(REFUSALS, "account ac***");
        browser.driver().navigate().refresh();
        browser.waitFor(LIMITS, "org 1/h 0 of 1 left").click("Ban").click("Ban").waitFor("Banned by an operator.");

        find("employee").waitFor("Their account is banned.").waitFor(LIMITS, "Banned until");
        assertThat(browser.text(LIMITS)).doesNotContain("Fits");
        browser.click("Change plan")
                .waitFor("dialog", "Under org, their account’s plan still applies")
                .click("Cancel");
    }

    @Test
    @Order(4)
    void aClientInABannedBlockDoesNotFitAndAPollLeavesTheFocusOnItsRow() {
        ban("203.0.113.0/24", "1h");
        browser.eventually(
                () -> assertThat(two.statuses(1, "/api", "X-API-Key", "neighbour", "X-Forwarded-For", "203.0.113.9"))
                        .containsOnly(429));
        browser.eventually(() -> assertThat(one.get(CLIENTS + "?client=neighbour", "Authorization", basic("olga"))
                        .body())
                .contains("bannedBlock"));

        find("neighbour")
                .waitFor("203.0.113.9 is banned with all of 203.0.113.0/24.")
                .waitFor(LIMITS, "Banned from 203.0.113.9 until")
                .screenshot("banned-block");
        assertThat(browser.text(LIMITS)).doesNotContain("Fits");

        String lift = "[aria-label='Lift 203.0.113.0/24']";
        browser.click("Clients").waitFor(lift, "Lift");
        browser.driver().executeScript("document.querySelector(arguments[0]).focus()", lift);
        ban("192.0.2.128/25", "1d");
        poll().waitFor(card("Bans") + " tbody tr", "192.0.2.128/25");
        assertThat(browser.driver().switchTo().activeElement())
                .isEqualTo(browser.driver().findElement(By.cssSelector(lift)));
    }

    @Test
    @Order(5)
    void anOpenTabNoticesThatItMayOnlyReadAndThatItsSessionHasEnded() {
        signInAs("vera");
        browser.driver().executeScript("const real = Date.now; Date.now = () => real() + 11_000;");
        poll().waitFor("#notices", "Changes need the role OPERATOR.");
        find("203.0.113.0/24").waitFor("203.0.113.0/24 is banned until");
        assertThat(browser.driver()
                        .findElements(By.cssSelector("dialog[open], form[role=search] [type=button]:enabled")))
                .isEmpty();

        browser.driver().executeCdpCommand("Network.setExtraHTTPHeaders", Map.of("headers", Map.of()));
        browser.open(url(one)).type("Username", "olga").type("Password", "secret", Keys.ENTER);
        find("trial-key").waitFor("On the plan trial");
        browser.driver().executeCdpCommand("Network.clearBrowserCookies", Map.of());
        poll().waitFor("#notices", "You are not signed in.").waitFor("header", "Signed out");
    }

    @Test
    @Order(6)
    void theChartDrawsTheStepThatIsRunning() {
        browser.open(url(one));
        // Seven requests, four seconds into the step that is running.
        Object drawn = browser.driver().executeScript("""
                return import(document.querySelector('script').src.replace('app.js', 'chart.js')).then(chart => {
                  const start = new Date(Date.now() - 14_000).toISOString();
                  const traffic = {start, stepSeconds: 10, allowed: [10, 7], refused: [0, 0], wouldRefuse: [0, 0]};
                  return chart.columnsOf(traffic, 5, Date.parse(start) + 14_000)[1];
                });
                """);

        assertThat(drawn).isEqualTo(List.of(1L, 2L));
    }

    @Test
    @Order(7)
    void withRedisDownAPageSaysWhomItHasNotHeardAndLaterWhatWasLost() {
        browser.eventually(
                () -> assertThat(one.bean(FleetSize.class).lastSeen()).isEqualTo(2));
        redis.kill();
        two.get("/api");
        one.get("/api");
        assertThat(post(two, "/actuator/ratelimit", "{'mode':'off','scope':'instance'}"))
                .isEqualTo(200);

        browser.open(url(one))
                .waitFor("#notices", "Redis is down.")
                .waitFor("header", "Enforcing on 1 of 2, 1 unknown")
                .waitFor(card("Instances"), "1 of 2 1 unknown")
                .waitFor(card("Refused, last minute"), "Unknown")
                .waitFor(card("Most refused"), "1 of 2 instances")
                .screenshot("partial")
                .click("Instances")
                .waitFor("tbody", "Unknown");
        assertThat(browser.driver().findElements(By.cssSelector("header .good")))
                .isEmpty();

        // With one call for each poll, the balancer gives each instance its turn.
        browser.open(balancer.url() + PAGE + "#/instances")
                .eventually(() -> assertThat(poll().text("header")).endsWith("Enforcing on 1 of 2"));

        redis.restart();
        browser.eventually(() -> assertThat(poll().text("#notices"))
                        .contains("Redis came back empty.", "operators’ bans")
                        .doesNotContain("is down"))
                .click("Overview")
                .waitFor(card("Changes in force"), "203.0.113.0/24")
                .screenshot("came-back-empty");
    }

    @Test
    @Order(8)
    void anInstanceThatHasDiedHasNoSayInTheHeadline() {
        assertThat(post(two, "/actuator/ratelimit", "{'mode':'enforce','scope':'instance'}"))
                .isEqualTo(200);
        long lastSeen = System.currentTimeMillis() - 60_000;
        redis.command("HSET", "ops:fleet{1}:instances", "killed-one", lastSeen + "\t1\t1.0\tup\tfalse\tabc\toff\t\t");

        browser.open(url(one)).waitFor(card("Instances"), "2 of 3 1 silent").waitFor("header .good", "Enforcing");
        assertThat(browser.text(card("Changes in force"))).doesNotContain("killed-one");
    }

    @Test
    @Order(9)
    void anUnlistedKeyIsShownAsCountedByAddress() {
        try (Instance alone = Instance.inMemory(
                "management.endpoints.web.exposure.include=*",
                "ratelimit.client.unlisted=anonymous",
                "ratelimit.client.members.free=listed-key",
                "ratelimit.rules.api.path=/api",
                "ratelimit.rules.api.limit=1/h",
                "ratelimit.rules.other.path=/other")) {
            alone.calls(2, "/api", "invented-key");
            browser.open(url(alone.app()));

            find("invented-key")
                    .waitFor("this id is counted by address")
                    .waitFor(LIMITS, "api Counted as 127.0.0.1 1/h 0 of 1 left")
                    .waitFor(LIMITS, "other Counted by address, not by this id Unknown")
                    .screenshot("unlisted");
            find("listed-key").waitFor("On the plan free").waitFor(LIMITS, "1 of 1 left");
        }
    }

    private static App startInstance() {
        return App.startSecured(
                List.of(Echo.class, Operators.class),
                "management.endpoints.web.exposure.include=*",
                "management.endpoints.access.default=unrestricted",
                "ratelimit.redis.url=" + redis.url(),
                "ratelimit.redis.timeout=10s",
                "ratelimit.redis.key-prefix=ops",
                "ratelimit.plans.free=100/day",
                "ratelimit.plans.trial=2/month",
                "ratelimit.client.key=header:X-API-Key",
                "ratelimit.client.trusted-proxies=127.0.0.1",
                "ratelimit.client.account-from=header:X-Org",
                "ratelimit.rules.api.path=/api",
                "ratelimit.rules.org.path=/org",
                "ratelimit.rules.org.key=account",
                "ratelimit.rules.org.limit=1/h",
                "ratelimit.rules.door.path=/door",
                "ratelimit.rules.door.key=ip",
                "ratelimit.rules.door.limit=1/h",
                "ratelimit.rules.name.path=/name",
                "ratelimit.rules.name.key=param:u",
                "ratelimit.rules.name.limit=1/h",
                "ratelimit.rules.all.path=/all",
                "ratelimit.rules.all.key=global",
                "ratelimit.rules.all.limit=1/h");
    }

    private static Browser find(String text) {
        return browser.click("Clients").type("Find a client", text, Keys.ENTER);
    }

    /** Has the page read everything now, as it does every few seconds. */
    private static Browser poll() {
        browser.driver().executeScript("document.dispatchEvent(new Event('visibilitychange'))");
        return browser;
    }

    private static void ban(String block, String time) {
        assertThat(post(two, CLIENTS, "{'ip':'%s','banFor':'%s'}".formatted(block, time)))
                .isEqualTo(200);
    }

    private static int post(App app, String path, String json) {
        return app.postJson(
                        path,
                        json.replace('\'', '"'),
                        "Authorization",
                        basic("olga"),
                        "Cookie",
                        "XSRF-TOKEN=t",
                        "X-XSRF-TOKEN",
                        "t")
                .status();
    }

    private static void signInAs(String user) {
        browser.driver()
                .executeCdpCommand(
                        "Network.setExtraHTTPHeaders", Map.of("headers", Map.of("Authorization", basic(user))));
    }

    private static String basic(String user) {
        return "Basic " + HttpHeaders.encodeBasicAuth(user, "secret", UTF_8);
    }

    private static String url(App app) {
        return "http://127.0.0.1:" + app.port() + PAGE;
    }

    private static String card(String title) {
        return "section[aria-label='" + title + "']";
    }
}
