package dev.ratelimit.sample.tryit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.testing.Browser;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.interactions.Actions;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.http.ResponseEntity;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.web.client.HttpClientErrorException;
import org.springframework.web.client.RestClient;

/** A newcomer's first minutes, in Chromium. Under a context path, a link that is not relative would break. */
@SpringBootTest(
        webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT,
        properties = {
            "server.servlet.context-path=/shop",
            "ratelimit.store=memory",
            // So slow to refill that no count depends on the machine's speed.
            "ratelimit.plans.free=4/day",
            "ratelimit.plans.paid=9/day"
        })
@DirtiesContext
@Tag("servers")
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class PageTest {

    private static Browser browser;

    @LocalServerPort
    private int port;

    @BeforeAll
    static void start() {
        browser = new Browser();
    }

    @AfterAll
    static void stop() {
        browser.close();
    }

    @AfterEach
    void nothingBreaksThePolicyOrThrows() {
        assertThat(browser.errors())
                .allMatch(error -> error.matches(".*/(api/books|api/usage|try/simulation).*Failed to load.*"));
    }

    @Test
    void aDoubleClickRunsTheFreeClientOutAndLeavesThePaidOne() {
        open().waitFor("Nothing sent yet")
                .waitFor("#limits", "On the free plan, this request is limited to 4/d.")
                .click("Send one")
                .waitFor("#tokens", "3 of 4 tokens left")
                .waitFor(".exchange", "200 OK");
        new Actions(browser.driver())
                .doubleClick(browser.driver().findElement(By.xpath("//button[.='Send until refused']")))
                .perform();
        browser.waitFor(".exchange", "429 Too Many Requests Try again in 21")
                .waitFor(".exchange", "Retry-After: 21")
                .waitFor("#tokens", "0 of 4 tokens left at the last answer 4 allowed, 1 not allowed")
                .screenshot("try-refused")
                .choose("Client", "demo-paid")
                .click("Send one")
                .waitFor("#tokens", "8 of 9 tokens left");
    }

    @Test
    void afterBackThePageSendsWhatItsListsSay() {
        open().choose("Client", "demo-paid").choose("Request", "api/search").choose("Traffic", "flood");
        browser.driver().get(url("?elsewhere"));
        browser.driver().navigate().back();

        browser.waitFor("#place", "Request 60 of 60")
                .waitFor("#limits", "On the paid plan, this request is limited to 9/d, 10/s")
                .waitFor(".exchange", "demo-paid' " + url("api/search"));
        assertThat(List.of("Client", "Request", "Traffic"))
                .map(label -> browser.field(label).getDomProperty("value"))
                .containsExactly("demo-paid", "api/search", "flood");
    }

    @Test
    void theTimelineCanBeSteppedAndPlayedFromTheKeyboard() {
        open().waitFor(lane("Fixed window"), "Allowed 10 Refused 0 Most in any 10 s 10")
                .waitFor(lane("Sliding log"), "Allowed 5 Refused 5 Most in any 10 s 5")
                .waitFor(lane("Token bucket"), "Allowed 6 Refused 4 Most in any 10 s 6");

        browser.field("Position").sendKeys(Keys.HOME, Keys.RIGHT.toString().repeat(5));
        press("Step");
        browser.waitFor("#place", "Request 6 of 10, at 10 s")
                .waitFor(lane("Sliding log"), "429, Retry-After: 8 Allowed 5 Refused 1")
                .waitFor(lane("Fixed window"), "Allowed, 4 left Allowed 6 Refused 0 Most in any 10 s 6");
        assertThat(browser.driver().findElements(By.cssSelector(lane("Sliding log") + " .column i")))
                .hasSize(6);

        browser.field("Position").sendKeys(Keys.END);
        press("Back");
        browser.waitFor("#place", "Request 9 of 10");
        press("Play");
        browser.waitFor("#place", "Request 10 of 10").waitFor(".player", "Play");
    }

    @Test
    void aBadLimitIsExplainedBesideItsFieldAsText() {
        open().type("Limit", "<b>5</b>/s")
                .waitFor("#limit-about", "'<b>5</b>/s' is not a rate. Write a count")
                .waitFor(".result", "Correct the limit")
                .screenshot("try-bad-limit")
                .type("Limit", "60/min burst 80")
                .waitFor("#rule", "limit: 60/min burst 80 algorithm: token-bucket")
                .choose("Algorithm", "fixed-window")
                .waitFor(lane("Fixed window"), "Has no burst, so this is 60/min")
                .waitFor(lane("Fixed window"), "Allowed 120")
                .waitFor("#rule", "limit: 60/min algorithm: fixed-window")
                .screenshot("try-burst");
    }

    @Test
    void anOutageFitsAPhone() {
        open().dark(true)
                .choose("Traffic", "store-down-closed")
                .waitFor(".legend", "Refused, 503")
                .waitFor("#rule", "on-store-failure: closed")
                .screenshot("try-dark")
                .choose("Traffic", "store-down-open")
                .waitFor(".legend", "Allowed uncounted")
                .resize(375, 2400)
                .screenshot("try-phone");

        assertThat(browser.driver().executeScript("return document.documentElement.scrollWidth - innerWidth"))
                .matches(overflow -> (Long) overflow <= 0);
    }

    @Test
    void withNoAnswerThePageSaysSoAndRecovers() {
        open();
        block(List.of("*/api/*", "*/try/simulation*"));
        try {
            browser.click("Send until refused")
                    .waitFor(".exchange", "No answer.")
                    .choose("Traffic", "flood")
                    .waitFor(".result", "It did not answer.")
                    .screenshot("try-no-answer");
        } finally {
            block(List.of());
        }
        browser.click("Try again").waitFor("#place", "Request 60 of 60");
    }

    @Test
    void theLinksLeadToTheDashboardAndTheDocs() {
        open();

        assertThat(List.of("Dashboard", "API docs"))
                .map(link -> browser.driver().findElement(By.linkText(link)).getDomProperty("href"))
                .containsExactly(url("actuator/ratelimitui"), url("swagger-ui.html"));
    }

    @Test
    void thePageHasAStrictPolicyAndMeetsNoRule() {
        assertThat(get("").getHeaders().getFirst("Content-Security-Policy"))
                .startsWith("default-src 'none'")
                .doesNotContain("unsafe");
        for (String path : List.of("", "try/simulator.js", "try/simulation?limit=5/s&traffic=flood")) {
            assertThat(get(path).getHeaders().get("X-RateLimit-Limit")).as(path).isNull();
        }
    }

    @Test
    void onlyThePagesOwnFilesAreServed() {
        for (String path : List.of("try/missing.js", "try/index.html", "try/app.js")) {
            assertThatThrownBy(() -> get(path)).as(path).isInstanceOf(HttpClientErrorException.NotFound.class);
        }
    }

    /** How much is served depends on the machine, so this checks only that every second is accounted for. */
    @Test
    @Order(Integer.MAX_VALUE) // A slow machine is still busy afterwards.
    void theShopFloodsItselfAndThePageDrawsEachSecond() {
        open().resize(1280, 1900)
                .click("Overload it with protection")
                .waitFor("#protected", "Running")
                .waitFor("#protected", "% of paid requests were served")
                .screenshot("try-overload");

        assertThat(browser.driver().findElements(By.cssSelector("#protected .seconds i.shed")))
                .hasSize(10);
    }

    private Browser open() {
        return browser.resize(1280, 1450).dark(false).open(url("")).waitFor("#place", "Request 10 of 10");
    }

    private ResponseEntity<Void> get(String path) {
        return RestClient.create().get().uri(url(path)).retrieve().toBodilessEntity();
    }

    private String url(String path) {
        return "http://127.0.0.1:" + port + "/shop/" + path;
    }

    private static String lane(String algorithm) {
        return ".lane[aria-label='" + algorithm + "']";
    }

    private static void press(String button) {
        browser.driver().findElement(By.xpath("//button[.='" + button + "']")).sendKeys(Keys.ENTER);
    }

    private static void block(List<String> urls) {
        browser.driver().executeCdpCommand("Network.enable", Map.of());
        browser.driver().executeCdpCommand("Network.setBlockedURLs", Map.of("urls", urls));
    }
}
