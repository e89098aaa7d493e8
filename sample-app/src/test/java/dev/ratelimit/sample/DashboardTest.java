package dev.ratelimit.sample;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.testing.Browser;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.Keys;

/** One night on call, with nothing but a browser. The steps share a fleet, and so come in order. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
@Tag("servers")
class DashboardTest {

    private static final String IN_FORCE = card("Changes in force");
    private static final String UNCHANGED = "Rules and plans are as configured.";

    private static Deployment fleet;
    private static Browser browser;

    @BeforeAll
    static void start(@TempDir Path folder) {
        fleet = new Deployment(folder);
        browser = new Browser();
    }

    @AfterAll
    static void stop() {
        try {
            browser.close();
        } finally {
            fleet.close();
        }
    }

    @Test
    @Order(1)
    void anIdleFleetSaysThatNothingHasHappened() {
        browser.open(fleet.dashboard())
                .waitFor(card("Limits"), "Enforcing")
                .waitFor(card("Redis"), "Up")
                .waitFor(card("Instances"), "3 Healthy")
                .waitFor("No request has met a rule")
                .waitFor("Nobody has been refused")
                .screenshot("idle");

        assertThat(browser.errors()).isEmpty();
    }

    @Test
    @Order(2)
    void showsWhoIsRefusedAndWhy() {
        assertThat(books(16, "demo-free")).endsWith(200, 429, 429, 429, 429, 429, 429);

        browser.waitFor(".legend", "Allowed 10 Refused 6")
                .waitFor(card("Most refused"), "api 6")
                .screenshot("overview")
                .click("de***")
                .waitFor(card("Limits"), "10/d 0 of 10 left")
                .waitFor(card("Limits"), "2/s 2 of 2 left 1000/d 1,000 of 1,000 left")
                .waitFor(card("Recent refusals"), "Over the limit 10/d on free api de*** h_G2Yeoj")
                .waitFor(card("Recent refusals"), "GET /api/**")
                .screenshot("client");

        assertThat(browser.errors()).isEmpty();
    }

    @Test
    @Order(3)
    void doublingTheRuleStopsTheRefusalsAndCanBeUndone() {
        browser.click("api")
                .click("Edit limit")
                .click("Double")
                .waitFor(".preview", "Limit on free 10/d → 20/d Limit on paid 600/min → 1200/min")
                .waitFor(".preview", "60/min, 10/month → 120/min, 10/month")
                .waitFor(".preview", "For 10m. Then it undoes itself.")
                .screenshot("edit")
                .click("Apply")
                .waitFor(card("Limits in force"), "20/d ends in 10 min")
                .eventually(() -> assertThat(books(3, "demo-free")).containsOnly(200))
                .click("Overview")
                .waitFor(IN_FORCE, "plans.free 20/d plans.paid 1200/min")
                .waitFor(IN_FORCE, "10/month ends in 10 min")
                .click("api")
                .click("Undo")
                .waitFor(card("Limits in force"), "free 10/d the plan")
                .eventually(() -> assertThat(books(3, "demo-free")).containsOnly(429));
    }

    @Test
    @Order(4)
    void aRefusedValueIsExplainedBesideItsField() {
        browser.click("Edit limit")
                .type("Limit on paid", "5/fortnight", Keys.ENTER)
                .waitFor("[id='field-plans.paid-about']", "5/fortnight")
                .screenshot("refused-value")
                .type("Limit on paid", "5/min")
                .type("For", "soon", Keys.ENTER)
                .waitFor("#field-for-about", "soon");

        assertThat(browser.driver().switchTo().activeElement()).isEqualTo(browser.field("For"));
        browser.field("For").sendKeys(Keys.ESCAPE);
        browser.click("Overview").waitFor(IN_FORCE, UNCHANGED);
    }

    @Test
    @Order(5)
    void editingOnePlanLeavesTheQuotaOfAPlanThatExtendsIt() {
        browser.click("Rules")
                .click("api")
                .click("Edit limit")
                .type("Limit on paid", "700/min", Keys.ENTER)
                .waitFor(card("Limits in force"), "paid 700/min")
                .waitFor(card("Limits in force"), "pro 600/min, 5000000/month")
                .click("Undo")
                .waitFor(card("Limits in force"), "paid 600/min");
    }

    @Test
    @Order(6)
    void aClientIsChangedByAnIdThatStaysOutOfUrls() {
        browser.click("Clients")
                .type("Find a client", "demo-free", Keys.ENTER)
                .click("Reset")
                .waitFor(".preview", "cannot be undone")
                .click("Reset")
                .waitFor(card("Limits"), "10 of 10 left")
                .click("Change plan")
                .choose("Plan", "paid")
                .click("Apply")
                .waitFor("On the plan paid (ends in 10 min)")
                .click("Ban")
                .click("Ban")
                .waitFor("Banned by an operator.")
                .eventually(() -> assertThat(books(3, "demo-free")).containsOnly(429));

        assertThat(browser.driver().getCurrentUrl()).contains("#/clients/h_");
        assertThat(fleet.nginx.accessLog())
                .contains("ratelimitclients?client= ")
                .doesNotContain("demo-free");
        browser.click("Lift ban")
                .click("Lift ban")
                .eventually(() -> assertThat(books(3, "demo-free")).containsOnly(200));
    }

    @Test
    @Order(7)
    void aShadowRuleShowsWhomItWouldRefuse() {
        browser.click("Rules")
                .type("Which rules does this path meet?", "/api/export", Keys.ENTER)
                .waitFor("GET /api/export meets 2 rules.");
        assertThat(browser.text(card("Rules") + " tbody"))
                .contains("api", "export")
                .doesNotContain("search");

        browser.click("Show all")
                .click("Shadow api")
                .waitFor(".preview", "Enforced → Shadow")
                .click("Apply")
                .eventually(() -> assertThat(booksFrom("192.0.2.1", 12)).containsOnly(200))
                .waitFor("Shadow ends in")
                .screenshot("rules")
                .click("api")
                .waitFor(card("Whom it would refuse"), "192.0.2.1")
                .click("History")
                .click("Undo api")
                .click("Undo")
                .eventually(() -> assertThat(booksFrom("192.0.2.1", 3)).containsOnly(429));

        browser.click("Rules")
                .click("api")
                .click("Edit condition")
                .type("Unless any of", "ip:nowhere")
                .click("Apply")
                .waitFor("dialog", "CIDR block")
                .type("Unless any of", "ip:192.0.2.1")
                .waitFor(".preview", "none → ip:192.0.2.1")
                .click("Apply")
                .eventually(() -> assertThat(booksFrom("192.0.2.1", 3)).containsOnly(200))
                .waitFor(card("Settings"), "ip:192.0.2.1")
                .click("Rules")
                .type("Which rules does this path meet?", "/api/export", Keys.ENTER)
                .waitFor("1 of them only under the condition shown")
                .waitFor(card("Rules"), "unless ip:192.0.2.1")
                .click("Show all")
                .click("Undo")
                .eventually(() -> assertThat(booksFrom("192.0.2.1", 3)).containsOnly(429));
    }

    @Test
    @Order(8)
    void aBanOfABlockAndAScaleEndOnTheirOwn() {
        browser.click("Clients").click("Ban a client or a block").type("Address, block or id", "203.0.113.0/24");
        browser.click("Ban")
                .waitFor(card("Bans"), "203.0.113.0/24 Ends in 10 min")
                .eventually(() -> assertThat(booksFrom("203.0.113.9", 3)).containsOnly(429))
                .screenshot("clients");

        // The same ban again, with less time than a test can wait.
        browser.click("Ban a client or a block")
                .type("Address, block or id", "203.0.113.0/24")
                .type("For", "1s")
                .waitFor(".preview", "This would end the ban sooner.")
                .click("Shorten the ban")
                .waitFor(".toast", "The ban ends sooner.")
                .click("Overview")
                .click("Scale limits")
                .click("× 2")
                .type("For", "1s", Keys.ENTER)
                .click("History")
                .waitFor("scale 2 for 1 s, now over")
                .screenshot("history")
                .click("Overview")
                .waitFor(IN_FORCE, UNCHANGED)
                .eventually(() -> assertThat(booksFrom("203.0.113.10", 3)).containsOnly(200));
    }

    @Test
    @Order(9)
    void everyScreenFitsAPhone() {
        browser.resize(375, 800).dark(true);
        for (String tab : List.of("Rules", "Clients", "Instances", "History", "Overview")) {
            browser.click(tab).waitFor("h1", tab).screenshot("phone-" + tab);

            assertThat(browser.driver().executeScript("return document.documentElement.scrollWidth - innerWidth"))
                    .as(tab)
                    .matches(overflow -> (Long) overflow <= 0);
        }
        browser.resize(1280, 1000).dark(false);
    }

    @Test
    @Order(10)
    void withRedisKilledThePageSaysSoAndSwitchesEveryInstance() {
        fleet.redis.kill();
        assertThat(fleet.logIn()).containsOnly(503);

        browser.waitFor("#notices", "Redis is down.")
                .waitFor("#notices", "Answering 503: login-account, login-address.")
                .screenshot("redis-down")
                .click("Switch instances")
                .waitFor("dialog", "one by one (3)")
                .click("Apply")
                .waitFor(card("Limits"), "Switched off")
                .waitFor("#notices", "No instance is enforcing limits.");
        assertThat(fleet.logIn()).containsOnly(204);

        browser.click("Instances").screenshot("instances").click("Undo").waitFor(".toast", "Undone.");
        assertThat(fleet.logIn()).containsOnly(503);
    }

    @Test
    @Order(11)
    void withNoAnswerThePageSaysHowOldItsFiguresAre() {
        fleet.nginx.close();

        browser.click("Overview")
                .waitFor("#notices", "These figures are from")
                .waitFor("header", "No answer")
                .screenshot("no-answer");
        assertThat(browser.errors()).allMatch(error -> error.contains("Failed to load resource"));
    }

    private static String card(String title) {
        return "section[aria-label='" + title + "']";
    }

    private static List<Integer> books(int times, String key) {
        return fleet.get(times, "/api/books", "X-API-Key", key);
    }

    private static List<Integer> booksFrom(String address, int times) {
        return fleet.get(times, "/api/books", "X-Forwarded-For", address);
    }
}
