package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.RULES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ratelimit.app.App;
import dev.ratelimit.app.Echo;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.model.Policy.Mode;
import dev.ratelimit.testing.Browser;
import dev.ratelimit.testing.NginxProcess;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.annotation.web.configurers.CsrfConfigurer;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.web.cors.CorsConfiguration;
import org.springframework.web.filter.CorsFilter;

/** The dashboard in a browser, wherever an application puts it and however it protects it. */
@Tag("servers")
class DashboardAccessTest {

    private static final String EXPOSED = "management.endpoints.web.exposure.include=*";
    private static final String WRITABLE = "management.endpoints.access.default=unrestricted";
    private static final String RULE = "ratelimit.rules.api.path=/api/**";
    private static final String OPERATOR = "spring.security.user.roles=OPERATOR";
    private static final String PAGE = "/actuator/ratelimitui";

    private static Browser browser;

    @Configuration(proxyBeanMethods = false)
    static class SinglePageSecurity {
        @Bean
        SecurityFilterChain chain(HttpSecurity http) throws Exception {
            return http.authorizeHttpRequests(requests -> requests.anyRequest().authenticated())
                    .httpBasic(Customizer.withDefaults())
                    .csrf(CsrfConfigurer::spa)
                    .build();
        }
    }

    @Configuration(proxyBeanMethods = false)
    static class OpenCors {
        @Bean
        CorsFilter corsFilter() {
            CorsConfiguration anyone = new CorsConfiguration().applyPermitDefaultValues();
            anyone.addAllowedMethod("DELETE");
            return new CorsFilter(request -> anyone);
        }
    }

    @BeforeAll
    static void start() {
        // Under these names the server is neither HTTPS nor loopback to the browser, which then sends no
        // Sec-Fetch-Site.
        browser = new Browser("--host-resolver-rules=MAP *.test 127.0.0.1");
    }

    @AfterAll
    static void stop() {
        browser.close();
    }

    @Test
    void isReadOnlyUntilGrantedAndSaysHowOnAManagementPortWithOtherPaths() {
        try (App app = App.start(
                Echo.class,
                EXPOSED,
                RULE,
                "ratelimit.client.key=header:X-API-Key",
                "ratelimit.client.unlisted=client",
                "ratelimit.rules.api.limit=1/h",
                "management.server.port=0",
                "management.server.address=127.0.0.1",
                "management.server.base-path=/manage",
                "management.endpoints.web.base-path=/",
                "management.endpoints.web.path-mapping.ratelimitui=pages/limits",
                "management.endpoints.web.path-mapping.ratelimitclients=callers",
                "spring.jackson.property-naming-strategy=UPPER_CAMEL_CASE")) {
            String id = "a key with + and %";
            app.statuses(2, "/api/x", "X-API-Key", id);
            String port = app.bean(Environment.class).getProperty("local.management.port");

            browser.open("http://127.0.0.1:" + port + "/manage/pages/limits")
                    .waitFor("#notices", "management.endpoint.ratelimitclients.access=unrestricted")
                    .waitFor("Not used")
                    .screenshot("read-only")
                    .click("Clients")
                    .type("Find a client", id, Keys.ENTER)
                    .waitFor("h1", "a?ke***")
                    .waitFor("0 of 1 left");

            assertThat(browser.driver().findElements(By.cssSelector("main button")))
                    .hasSize(3)
                    .noneMatch(button -> button.isEnabled());
        }
    }

    @Test
    void writesBehindBootsLoginFormAndCsrfProtectionUnderAContextPath() {
        String user = "<i>olga</i>";
        try (App app = App.startSecured(
                List.of(),
                EXPOSED,
                WRITABLE,
                RULE,
                OPERATOR,
                "server.servlet.context-path=/shop",
                "spring.security.user.name=" + user,
                "spring.security.user.password=secret")) {
            browser.open("http://127.0.0.1:" + app.port() + "/shop" + PAGE)
                    .type("Username", user)
                    .type("Password", "secret", Keys.ENTER);

            switchOff().waitFor("tbody", user);

            browser.click("Overview").click("Change mode").waitFor(".preview", "Switched off");
            browser.driver().executeCdpCommand("Network.clearBrowserCookies", Map.of());
            browser.click("Apply")
                    .waitFor("dialog", "You are not signed in.")
                    .waitFor("#notices", "You are not signed in.");
            assertThat(app.bean(LivePolicy.class).switches().mode()).isEqualTo(Mode.OFF);
        }
    }

    @Test
    void writesWithHttpBasicAndTheCsrfCookieOfASinglePageApplication() {
        try (App app = App.startSecured(
                List.of(SinglePageSecurity.class),
                EXPOSED,
                WRITABLE,
                RULE,
                OPERATOR,
                "spring.security.user.password=secret")) {
            browser.open("http://user:secret@127.0.0.1:" + app.port() + PAGE);

            switchOff().waitFor("tbody", "user");
        }
    }

    @Test
    void isReadOnlyForAUserWhoIsNoOperatorAndNamesTheRole() {
        try (App app = App.startSecured(
                List.of(SinglePageSecurity.class), EXPOSED, WRITABLE, RULE, "spring.security.user.password=secret")) {
            browser.open("http://user:secret@127.0.0.1:" + app.port() + PAGE)
                    .waitFor("#notices", "Changes need the role OPERATOR.")
                    .waitFor("Change mode")
                    .screenshot("no-operator");

            assertThat(browser.text("#notices")).doesNotContain("unrestricted");
            assertThat(browser.driver().findElements(By.xpath("//button[.='Change mode' or .='Scale limits']")))
                    .hasSize(2)
                    .noneMatch(button -> button.isEnabled());
        }
    }

    @Test
    void writesOnPlainHttpBehindAProxyThatReplacesTheHost(@TempDir Path folder) {
        assumeTrue(NginxProcess.program().isPresent(), "NGINX is not installed.");
        try (App app = App.start(OpenCors.class, EXPOSED, WRITABLE, RULE);
                NginxProcess nginx = new NginxProcess(
                        folder, "", "location /shop/ { proxy_pass http://127.0.0.1:" + app.port() + "/; }")) {
            browser.open("http://shop.test:" + nginx.port() + "/shop" + PAGE);

            switchOff().waitFor("tbody", "an unauthenticated caller");
        }
    }

    @ParameterizedTest
    @CsvSource({"localhost, 127.0.0.1", "other.test, shop.test"})
    void anotherSiteCannotWriteEvenWhereTheApplicationAllowsEveryOrigin(String other, String own) {
        try (App app = App.start(OpenCors.class, EXPOSED, WRITABLE, RULE)) {
            Instance one = new Instance(app);
            one.change(RULES + "api", "{'limit':'7/h'}");

            // To a browser, the same server under another name is another site.
            browser.open("http://" + other + ":" + app.port() + "/actuator/health");
            Object statuses = browser.driver().executeScript("""
                    const [url, body] = [arguments[0], '{"limit":"0"}'];
                    return Promise.all([
                      fetch(url, {method: 'POST', body, headers: {'Content-Type': 'application/json'}}),
                      fetch(url, {method: 'DELETE'}),
                      fetch(url, {method: 'POST', body}),
                      fetch(url + '?limit=0', {method: 'POST'}),
                    ]).then(replies => replies.map(reply => reply.status));
                    """, "http://" + own + ":" + app.port() + RULES + "api");

            assertThat(statuses).isEqualTo(List.of(403L, 403L, 415L, 415L));
            assertThat(one.read(RULES + "api", "/limit")).isEqualTo("7/h");
        }
    }

    private static Browser switchOff() {
        return browser.click("Change mode")
                .click("Apply")
                .waitFor("header", "Switched off")
                .click("History");
    }
}
