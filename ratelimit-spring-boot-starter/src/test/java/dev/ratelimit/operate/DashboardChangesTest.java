package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.CLIENTS;
import static dev.ratelimit.operate.Instance.OVERVIEW;
import static dev.ratelimit.operate.Instance.PLANS;
import static dev.ratelimit.operate.Instance.RULES;
import static dev.ratelimit.operate.Instance.json;
import static dev.ratelimit.operate.Instance.ok;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.app.App;
import dev.ratelimit.app.Echo;
import dev.ratelimit.testing.Browser;
import dev.ratelimit.testing.NginxProcess;
import dev.ratelimit.testing.RedisProcess;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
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
import org.springframework.security.web.SecurityFilterChain;

/**
 * Ann changes limits in a browser, and Bob with curl. Two instances take turns behind NGINX, and Spring Security wants a
 * CSRF token with each write.
 */
@Tag("servers")
class DashboardChangesTest {

    private static final String PAGE = "/actuator/ratelimitui";
    private static final String IN_FORCE = "section[aria-label='Changes in force']";
    private static final String[] BOB = {
        "Authorization", "Basic " + HttpHeaders.encodeBasicAuth("bob", "secret", null),
        "Cookie", "XSRF-TOKEN=token",
        "X-XSRF-TOKEN", "token"
    };

    private static RedisProcess redis;
    private static App first;
    private static App second;
    private static NginxProcess nginx;
    private static Browser browser;

    @Configuration(proxyBeanMethods = false)
    static class Operators {
        @Bean
        SecurityFilterChain chain(HttpSecurity http) throws Exception {
            return http.authorizeHttpRequests(requests -> requests.requestMatchers("/actuator/**")
                            .authenticated()
                            .anyRequest()
                            .permitAll())
                    .httpBasic(Customizer.withDefaults())
                    .csrf(CsrfConfigurer::spa)
                    .build();
        }

        @Bean
        UserDetailsService users() {
            return name -> User.withUsername(name)
                    .password("{noop}secret")
                    .roles("OPERATOR")
                    .build();
        }
    }

    @BeforeAll
    static void start(@TempDir Path folder) {
        redis = RedisProcess.start();
        String[] properties = {
            "management.endpoints.web.exposure.include=*",
            "management.endpoints.access.default=unrestricted",
            "ratelimit.redis.url=" + redis.url(),
            "ratelimit.redis.timeout=10s",
            "ratelimit.redis.key-prefix=ops",
            "ratelimit.client.key=header:X-API-Key",
            "ratelimit.client.unlisted=client",
            "ratelimit.plans.free=3/h",
            "ratelimit.rules.api.path=/api/**"
        };
        first = App.startSecured(List.of(Echo.class, Operators.class), properties);
        second = App.startSecured(List.of(Echo.class, Operators.class), properties);
        nginx = new NginxProcess(
                folder,
                "upstream both { server 127.0.0.1:%d; server 127.0.0.1:%d; }".formatted(first.port(), second.port()),
                "location / { proxy_pass http://both; }");
        browser = new Browser();
        browser.open("http://ann:secret@127.0.0.1:" + nginx.port() + PAGE + "/").waitFor("h1", "Overview");
    }

    @AfterAll
    static void stop() {
        browser.close();
        nginx.close();
        first.close();
        second.close();
        redis.close();
    }

    @AfterEach
    void revert() {
        browser.driver().executeScript("document.querySelector('dialog').close()");
        Stream.of(OVERVIEW, RULES + "api", PLANS + "free").forEach(path -> ok(second.send("DELETE", path, "", BOB)));
        onBoth(RULES + "api", "/override", "");
        onBoth(PLANS + "free", "/override", "");
        overview().waitFor(IN_FORCE, "as configured.");
    }

    @Test
    void undoTakesBackItsOwnWriteAndAnUntouchedDialogHearsOfOthers() {
        editApi()
                .click("Double")
                .waitFor(".preview", "3/h → 6/h")
                .click("Apply")
                .waitFor(".toast", "has changed");
        bob(RULES + "api", "{'shadow':true}");

        browser.click("Undo").waitFor(".toast", "Undone.");

        onBoth(RULES + "api", "/override", "{'shadow':'true'}");

        refreshed().click("Edit limit").waitFor(".preview", "Nothing would change yet.");
        bob(RULES + "api", "{'plans':'free=9/h'}");
        onBoth(RULES + "api", "/plans/free", "'9/h'");
        refreshed().waitFor(".preview", "changed meanwhile, by bob");
    }

    @Test
    void aDialogSaysWhenSomeoneElseHasChangedItsValue() {
        editApi().type("Limit on free", "5/h").waitFor(".preview", "3/h → 5/h");
        holdNextWrite("sending").click("Apply").waitFor("dialog", "Sending…");
        bob(RULES + "api", "{'plans':'free=9/h'}");

        release()
                .waitFor("dialog", "Nothing was changed")
                .waitFor(".preview", "9/h → 5/h")
                .waitFor(".preview", "changed meanwhile, by bob")
                .screenshot("changed-meanwhile");

        onBoth(RULES + "api", "/plans/free", "'9/h'");
        bob(RULES + "api", "{'plans':'free=8/h'}");
        onBoth(RULES + "api", "/plans/free", "'8/h'");
        refreshed()
                .waitFor(".preview", "8/h → 5/h")
                .waitFor(".preview", "Limit on free: 8/h.")
                .click("Apply");
        onBoth(RULES + "api", "/plans/free", "'5/h'");
    }

    @Test
    void goingBackLastsByDefaultAndEveryPendingEndIsShown() {
        bob(OVERVIEW, "{'mode':'off'}");
        onBoth(OVERVIEW, "/mode", "'off'");
        overview()
                .waitFor(IN_FORCE, "Switched off no end")
                .click("Change mode")
                .waitFor(".preview", "Switched off → Enforcing From now on")
                .click("10 minutes")
                .waitFor(".preview", "What follows: Switched off.")
                .click("Apply")
                .waitFor(IN_FORCE, "Enforcing ends in 10 min, then Switched off");

        bob(OVERVIEW, "{'mode':'shadow','for':'5m'}");
        onBoth(OVERVIEW, "/mode", "'shadow'");
        overview()
                .waitFor(IN_FORCE, ", then Enforcing, which ends in")
                .screenshot("pending-ends")
                .click("Change mode")
                .waitFor(".preview", "→ Enforcing no end")
                .click("Apply");

        onBoth(OVERVIEW, "/sources/mode", "'default'");
    }

    @Test
    void aTemporaryChangeIsExtendedMadeLastingAndRevertedApartFromALastingOne() {
        bob(RULES + "api", "{'plans':'free=4/h'}");
        bob(RULES + "api", "{'plans':'free=8/h','for':'5m'}");
        onBoth(RULES + "api", "/plans/free", "'8/h'");

        overview()
                .click("Extend api")
                .waitFor(".preview", "→ 8/h ends in 60 min, then 4/h")
                .screenshot("extend")
                .click("Apply")
                .waitFor(IN_FORCE, "8/h ends in 60 min, then 4/h")
                .click("Revert api")
                .waitFor(".preview", "→ 4/h no end")
                .click("Revert")
                .waitFor(".toast", "has only its lasting changes");
        onBoth(RULES + "api", "/override", "{'plans.free':'4/h'}");

        bob(RULES + "api", "{'plans':'free=8/h','for':'5m'}");
        onBoth(RULES + "api", "/plans/free", "'8/h'");
        overview().waitFor(IN_FORCE, "8/h");
        editApi().click("No end").waitFor(".preview", "→ 8/h no end").click("Apply");
        onBoth(RULES + "api", "/temporary", "");
        onBoth(RULES + "api", "/plans/free", "'8/h'");
    }

    @Test
    void aLimitsDialogPromisesNoMoreThanHappens() {
        editApi()
                .type("Limit on free", "3/day")
                .waitFor(".preview", "Counting starts afresh under api")
                .screenshot("afresh")
                .type("Limit on free", "10/min; paid=1/h", Keys.ENTER)
                .waitFor("[id='field-plans.free-about']", "only this plan’s limits")
                .type("Limit on free", "2/s,1000/day burst 1,500,7/month")
                .click("Double")
                .waitFor(".preview", "→ 4/s, 2000/d burst 3000, 7/month")
                .click("Cancel");

        bob(RULES + "api", "{'plans':'free=9/h'}");
        onBoth(RULES + "api", "/plans/free", "'9/h'");
        overview()
                .waitFor(IN_FORCE, "9/h")
                .click("Rules")
                .click("Edit plan free")
                .type("Limit", "5/h")
                .waitFor(".preview", "The rule api does not follow")
                .screenshot("plan-overridden")
                .click("Apply")
                .waitFor(".toast", "changed with it: none");
    }

    @Test
    void aBanNamesSomeoneAndSaysWhenItCutsAnotherShort() {
        bob(CLIENTS, "{'ip':'203.0.113.7','banFor':'1d'}");

        browser.click("Clients")
                .click("Ban a client or a block")
                .type("Address, block or id", "127.0.0.*", Keys.ENTER)
                .waitFor("#field-whom-about", "“Address, block or id” holds a masked id, a pattern")
                .type("Address, block or id", "203.0.113.7")
                .type("For", "soon", Keys.ENTER)
                .waitFor("#field-for-about", "“For” has the value 'soon'")
                .type("For", "10m")
                .waitFor(".preview", "Banned (24 h left) → Banned ends in 10 min")
                .waitFor(".preview", "This would end the ban sooner.")
                .screenshot("ban-shorter")
                .click("Shorten the ban")
                .waitFor("section[aria-label='Bans']", "Ends in 10 min")
                .click("Lift 203.0.113.7")
                .click("Lift ban")
                .waitFor(".toast", "The ban is lifted.");
    }

    @Test
    void aRuleIsAddedInShadowJudgedAndDeleted() {
        browser.click("Rules")
                .click("Add a rule")
                .type("Path", "/books/**")
                .type("Limit", "1/h")
                .type("Name", "API", Keys.ENTER)
                .waitFor("#field-name-about", "already a rule")
                .type("Name", "books")
                .waitFor(".preview", "No such rule → Shadow")
                .screenshot("add-rule")
                .click("Add rule");
        onBoth(RULES + "books", "/shadow", "true");
        assertThat(second.statuses(3, "/books/1", "X-API-Key", "reader-one")).containsOnly(200);

        browser.click("books")
                .waitFor("section[aria-label='Whom it would refuse']", "re***")
                .screenshot("added-rule")
                .click("Revert")
                .waitFor(".preview", "This deletes the rule")
                .click("Delete rule")
                .waitFor(".toast", "The rule books is deleted.");
    }

    @Test
    void aSlowReplyLeavesTheNextDialogOpenAndBackClosesIt() {
        editApi().type("Limit on free", "5/h").waitFor(".preview", "3/h → 5/h");
        holdNextWrite("replying")
                .click("Apply")
                .waitFor("dialog", "Sending…")
                .click("Cancel")
                .click("Edit condition");

        release().waitFor(".toast", "The rule api has changed.").waitFor("dialog[open]", "Edit the condition");

        browser.driver().navigate().back();
        browser.waitFor("h1", "Rules and plans");
        assertThat(browser.driver().findElements(By.cssSelector("dialog[open]")))
                .isEmpty();
    }

    @Test
    void tabsStayApartWithLargeTextOnAPhone() {
        Object overlapping = browser.resize(375, 800).driver().executeScript("""
                document.body.style.fontSize = '28px';
                const tabs = [...document.querySelectorAll('nav a')].map(tab => tab.getBoundingClientRect());
                document.body.style.fontSize = '';
                return tabs.filter((tab, at) =>
                    tab.right > innerWidth || (tabs[at + 1]?.top === tab.top && tabs[at + 1].left < tab.right + 8)).length;
                """);
        browser.resize(1280, 1000);

        assertThat(overlapping).isEqualTo(0L);
    }

    /** Saves waiting for the next poll. */
    private static Browser refreshed() {
        browser.driver().executeAsyncScript("import('./state.js').then(state => state.refresh()).then(arguments[0])");
        return browser;
    }

    private static Browser overview() {
        return refreshed().click("Overview");
    }

    private static Browser editApi() {
        return browser.click("Rules").waitFor("h1", "Rules").click("api").click("Edit limit");
    }

    /** Keeps the next write that is no preview from {@code sending} or from {@code replying}. */
    private static Browser holdNextWrite(String from) {
        browser.driver().executeScript("""
                const [from, usual] = [arguments[0], fetch];
                const released = new Promise(resolve => window.release = resolve);
                window.fetch = async (url, request) => {
                  if (!request.body?.includes('confirm')) return usual(url, request);
                  window.fetch = usual;
                  const send = () => usual(url, {...request, signal: undefined});
                  const sent = from === 'replying' && send();
                  await released;
                  return sent || send();
                };
                """, from);
        return browser;
    }

    private static Browser release() {
        browser.driver().executeScript("release()");
        return browser;
    }

    private static void bob(String path, String body) {
        ok(second.postJson(path, body.replace('\'', '"'), BOB));
    }

    /** Empty text expects no such field. */
    private static void onBoth(String path, String pointer, String expected) {
        Instance.eventually(() -> assertThat(List.of(first, second))
                .allSatisfy(
                        app -> assertThat(app.get(path, BOB).json().at(pointer)).isEqualTo(json(expected))));
    }
}
