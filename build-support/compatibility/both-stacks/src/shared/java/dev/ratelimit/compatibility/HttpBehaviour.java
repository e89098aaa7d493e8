package dev.ratelimit.compatibility;

import static dev.ratelimit.compatibility.Instance.FORM;
import static dev.ratelimit.compatibility.Instance.JSON;
import static dev.ratelimit.compatibility.Instance.as;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.compatibility.Instance.Reply;
import dev.ratelimit.internal.engine.WaitingRoom;
import dev.ratelimit.testing.RedisProcess;
import dev.ratelimit.testing.Wait;
import java.io.IOException;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What callers and operators see of the {@link Api}, which is the same on every stack. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class HttpBehaviour {

    static final String REMAINING = "X-RateLimit-Remaining";

    RedisProcess redis;
    Instance app;
    List<String> properties;

    abstract Instance start();

    @BeforeAll
    void startAll() {
        redis = RedisProcess.start();
        properties = Api.properties("ratelimit.redis.url=" + redis.url());
        app = start();
    }

    @AfterAll
    void stopAll() {
        app.close();
        redis.close();
    }

    @BeforeEach
    void refill() {
        app.bean(RateLimiter.class).resetAll();
        Wait.until("the lookup", () -> Stream.of("ann", "bob", "cy").allMatch(this::planIsKnown));
        Api.Pages.HANDLED.set(0);
        Api.Pages.held = new CompletableFuture<>();
    }

    @Test
    void pathRuleCountsDownAndThenRefusesWithAProblem() {
        Reply first = app.get("/open/ip");
        app.get("/open/ip");
        Reply refused = app.get("/open/ip");

        assertThat(first.body()).isEqualTo("page");
        assertThat(first.header(REMAINING)).isEqualTo("1");
        assertThat(first.header("RateLimit-Policy")).isEqualTo("\"ip\";q=2;w=3600");
        assertThat(refused.status()).isEqualTo(429);
        assertThat(refused.header(REMAINING)).isEqualTo("0");
        assertThat(Long.parseLong(refused.header("Retry-After"))).isBetween(1500L, 1800L);
        assertThat(refused.header("Content-Type")).isEqualTo("application/problem+json");
        assertThat(refused.header("Cache-Control")).isEqualTo("no-store");
        assertThat(refused.body())
                .isEqualTo("{\"type\":\"https://iana.org/assignments/http-problem-types#quota-exceeded\","
                        + "\"title\":\"Too Many Requests\",\"status\":429,\"detail\":\"The rate limit 'ip' is exceeded.\","
                        + "\"violated-policies\":[\"ip\"],\"limit\":\"2/h\"}");
        assertThat(app.get("/open/free").header(REMAINING)).isEmpty();
    }

    @Test
    void refusalIsMeteredUnderItsHandlersPattern() {
        app.statuses(2, "/books/9");

        Wait.until(
                "the meter",
                () -> app.get("/actuator/metrics/http.server.requests?tag=status:429")
                        .body()
                        .contains("/books/{id}"));
    }

    @Test
    void trustedProxyNamesTheAddressAndTheCallerCannot() {
        assertThat(app.statuses(3, "/open/ip", "X-Forwarded-For", "192.0.2.1")).containsExactly(200, 200, 429);
        assertThat(app.get("/open/ip", "X-Forwarded-For", "198.51.100.7, 192.0.2.1")
                        .status())
                .isEqualTo(429);
        assertThat(app.get("/open/ip", "X-Forwarded-For", "192.0.2.2").status()).isEqualTo(200);
        assertThat(app.statuses(3, "/open/ip", "X-Forwarded-For", "198.51.100.7"))
                .containsOnly(200);
        assertThat(app.get("/open/free", "X-Forwarded-For", "203.0.113.9").status())
                .isEqualTo(403);
    }

    @Test
    void probesAndPreflightsAreFreeUnlessTheyCarryCredentials() {
        assertThat(app.statuses(3, "/actuator/health")).containsOnly(200);
        for (int i = 0; i < 3; i++) {
            assertThat(app.send(
                                    "OPTIONS",
                                    "/cors/security",
                                    "",
                                    "Origin",
                                    Api.SITE,
                                    "Access-Control-Request-Method",
                                    "GET")
                            .status())
                    .isEqualTo(200);
        }
        assertThat(app.statuses(3, "/actuator/health", as("ann"))).containsExactly(200, 200, 429);
    }

    @Test
    void addressCountsBeforeSecurityAndTheUsersPlanAfterIt() {
        assertThat(app.statuses(2, "/private/page", as("ann"))).containsExactly(200, 429);
        assertThat(app.statuses(3, "/private/page", as("bob"))).containsExactly(200, 200, 429);
        // The two refusals have cost the address nothing.
        assertThat(app.statuses(4, "/private/page", as("nobody"))).containsExactly(401, 401, 401, 429);
    }

    @Test
    void lookupNamesThePlanAndUsageShowsIt() {
        assertThat(app.get("/private/page", as("cy")).header("X-RateLimit-Limit"))
                .isEqualTo("2");

        Reply usage = app.get("/private/usage", as("cy"));

        assertThat(usage.header("Content-Type")).isEqualTo("application/json");
        assertThat(usage.body())
                .contains("\"plan\":\"paid\"", "{\"rule\":\"user\",\"limit\":\"2/h\",\"used\":1,\"remaining\":1,");
    }

    @Test
    void formLoginCountsOnlyWrongPasswordsThoughBothRedirect() {
        for (int i = 0; i < 3; i++) {
            assertThat(logIn("/login", "ann", "secret").header("Location"))
                    .doesNotContain("error")
                    .isNotEmpty();
        }
        assertThat(logIn("/login", "ann", "guess").header("Location")).contains("error");
        assertThat(logIn("/login", "Ann", "guess").status()).isEqualTo(302);
        assertThat(logIn("/login", "ann", "secret").status()).isEqualTo(429);
        assertThat(logIn("/login", "bob", "secret").status()).isEqualTo(302);
    }

    @Test
    void loginCannotCountAgainstOneNameAndTryAnother() {
        assertThat(logIn("/login?username=decoy", "ann", "secret").header("Location"))
                .contains("error");
    }

    @Test
    void formThatARuleHasReadStillReachesItsHandler() {
        assertThat(logIn("/form", "ann", "x").body()).isEqualTo("username=ann&password=x");
        assertThat(logIn("/form", "ann", "x").header(REMAINING)).isEqualTo("0");
    }

    @Test
    void spellingsOfOnePathVariableShareItsBucket() {
        assertThat(Stream.of("/books/7", "/books/007", "/books/%37", "/books/8")
                        .map(path -> app.get(path).status()))
                .containsExactly(200, 429, 429, 200);
    }

    @Test
    void keyResolverNamesTheKeyAndItsFailureCountsByAddress() {
        assertThat(app.statuses(2, "/open/tenant", "X-Tenant", "a")).containsExactly(200, 429);
        assertThat(app.statuses(2, "/open/tenant", "X-Tenant", "broken")).containsExactly(200, 429);
        assertThat(app.get("/open/tenant").status()).isEqualTo(429);
        assertThat(app.get("/open/tenant", "X-Tenant", "b").status()).isEqualTo(200);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/cors/security", "/cors/handler"})
    void browserCanReadARefusalFromAnAllowedSiteOnly(String path) {
        assertThat(app.get(path, "Origin", Api.SITE).header("Access-Control-Expose-Headers"))
                .contains(REMAINING);
        app.get(path);

        Reply allowed = app.get(path, "Origin", Api.SITE);
        Reply foreign = app.get(path, "Origin", "https://other.example");

        assertThat(List.of(allowed.status(), foreign.status())).containsOnly(429);
        assertThat(allowed.header("Access-Control-Allow-Origin")).isEqualTo(Api.SITE);
        assertThat(allowed.header("Access-Control-Expose-Headers")).contains("Retry-After");
        assertThat(foreign.header("Access-Control-Allow-Origin")).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"/plain", "/mono"})
    void annotatedHandlerCountsEachUserOnce(String path) {
        assertThat(app.get(path, as("ann")).header(REMAINING)).isEqualTo("0");
        assertThat(app.get(path, as("ann")).status()).isEqualTo(429);
        assertThat(app.get(path, as("bob")).body()).isEqualTo(path.substring(1));
        assertThat(app.statuses(2, path)).containsExactly(200, 429);
        assertThat(app.statuses(2, path, "X-Forwarded-For", "198.51.100.7")).containsOnly(200);
        assertThat(Api.Pages.HANDLED).hasValue(5);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/orders/plain", "/orders/mono", "/orders/created"})
    void handlersArgumentsGiveKeyAndCostAndAnUnreadableBodyCounts(String path) {
        String order = "{\"customer\":\"acme\",\"items\":3}";
        Reply first = app.send("POST", path, order, JSON);

        assertThat(first.status()).isEqualTo(path.endsWith("created") ? 201 : 200);
        assertThat(first.body()).isEqualTo(order);
        assertThat(first.header("RateLimit")).contains("\"items\";r=2", "\"attempts\";r=3");
        assertThat(app.send("POST", path, order, JSON).body()).contains("[\"items\"]");
        assertThat(app.send("POST", path, order.replace("acme", "other"), JSON).header("RateLimit"))
                .contains("\"attempts\";r=2");
        assertThat(Stream.of(1, 2, 3).map(i -> app.send("POST", path, "{", JSON).status()))
                .containsExactly(400, 400, 429);
        assertThat(Api.Pages.HANDLED).hasValue(2);
    }

    @Test
    void limitedHandlersOwnExceptionStillReachesItsControllersHandler() {
        Reply reply = app.send("POST", "/orders/created", "{\"customer\":\"\",\"items\":1}", JSON);

        assertThat(reply.status() + reply.body()).isEqualTo("422nobody");
    }

    @Test
    void serviceMethodCountsTheRequestsCaller() {
        assertThat(app.get("/reports/one", as("ann")).body()).isEqualTo("report");
        assertThat(app.get("/reports/many", as("ann")).header("Retry-After")).isNotEmpty();
        assertThat(app.get("/reports/many", as("bob")).body()).isEqualTo("b");
        assertThat(app.statuses(2, "/reports/one", "X-Forwarded-For", "192.0.2.1"))
                .containsExactly(200, 429);
        assertThat(app.get("/reports/one", "X-Forwarded-For", "192.0.2.2").status())
                .isEqualTo(200);
    }

    @Test
    void refusalPassesACatchAllButNotAHandlerThatNamesIt() {
        assertThat(app.statuses(2, "/provider")).containsExactly(200, 429);
        app.get("/own");

        Reply own = app.get("/own");

        assertThat(own.body()).isEqualTo("Slow down: own");
        assertThat(own.header("Retry-After")).isNotEmpty();
    }

    @Test
    void permitIsHeldUntilTheReply() {
        CompletableFuture<Reply> first = app.begin("GET", "/one/held", "");
        Wait.until("the handler", () -> Api.Pages.HANDLED.get() == 1);
        assertThat(app.get("/one/text").status()).isEqualTo(429);

        Api.Pages.held.complete("done");

        assertThat(first.join().body()).isEqualTo("done");
        assertThat(app.get("/one/text").status()).isEqualTo(200);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/one/text", "/one/nothing", "/one/broken", "/one/missing"})
    void nextRequestFindsThePermitBack(String path) {
        assertThat(app.statuses(10, path)).doesNotContain(429);
    }

    @Test
    void serverErrorCostsNoMonthAndAMissingPageIsAFailure() {
        assertThat(app.statuses(3, "/month/broken")).containsOnly(500);
        assertThat(app.statuses(3, "/month/missing")).containsExactly(404, 404, 429);
        assertThat(app.get("/missing").header(REMAINING)).isEqualTo("0");
        assertThat(app.get("/missing").status()).isEqualTo(429);
    }

    @Test
    void callerWhoLeavesGivesUpTheirPlaceAndTheirTurn() {
        WaitingRoom room = app.bean(WaitingRoom.class);
        app.get("/open/queue");
        for (int i = 0; i < 2; i++) {
            // Had the first kept its turn, the second's would be beyond max-wait, and it would not wait.
            Wait.until("a place in the queue", () -> waitsAndLeaves(room));
            Wait.until("the place to be free", () -> room.waiting() == 0);
        }
    }

    @Test
    void onlyAnOperatorOnTheDashboardsOwnSiteMayWrite() {
        assertThat(change("ann").body()).contains("needs the role OPERATOR");
        assertThat(change("ops", "Sec-Fetch-Site", "cross-site").body()).contains("Another site");
        assertThat(change("ops", "X-RateLimit-Instance", "other").status()).isEqualTo(409);
        assertThat(app.get("/open/ip").header("X-RateLimit-Limit")).isEqualTo("2");

        assertThat(change("ops", "Sec-Fetch-Site", "same-origin").status()).isEqualTo(200);

        assertThat(app.get("/open/ip").header("X-RateLimit-Limit")).isEqualTo("9");
        assertThat(app.send("DELETE", "/actuator/ratelimit/rules/ip", "", as("ann"))
                        .status())
                .isEqualTo(403);
        assertThat(app.send("DELETE", "/actuator/ratelimit/rules/ip", "", as("ops"))
                        .status())
                .isEqualTo(200);
        assertThat(app.get("/actuator/ratelimit", as("ann")).body().replaceFirst(".*\"history\"", ""))
                .contains("\"ops\"");
    }

    @Test
    void operatorBansAClientAndIsToldWhatIsWrongWithABody() {
        String clients = "/actuator/ratelimitclients";
        String[] operator = join(as("ops"), JSON);
        assertThat(app.send("POST", clients, "{\"client\":[1]}", operator).body())
                .contains("not a flat JSON object");
        assertThat(app.send("POST", clients, "{\"clint\":\"ann\"}", operator).body())
                .contains("is unknown");
        assertThat(app.send("POST", clients, "{\"client\":\"ann\",\"banFor\":\"1h\"}", operator)
                        .status())
                .isEqualTo(200);

        assertThat(app.get("/open/free", as("ann")).body()).contains("banned");

        app.send("DELETE", clients + "?client=&what=ban", "", join(as("ops"), "X-RateLimit-Client", "ann"));
        assertThat(app.get("/open/free", as("ann")).status()).isEqualTo(200);
    }

    @Test
    void actuatorFindsAHandlersRules() {
        assertThat(app.get("/actuator/ratelimit?path=/mono", as("ann")).body())
                .contains("\"mono\":{")
                .doesNotContain("\"plain\":{");
    }

    @Test
    void dashboardIsServedWithItsPolicyAndTheUsersSettings() {
        Reply page = app.get("/actuator/ratelimitui", join(as("ann"), "Accept", "text/html"));

        assertThat(page.header("Content-Type")).startsWith("text/html");
        assertThat(page.header("Content-Security-Policy")).contains("default-src 'none'");
        assertThat(app.get("/actuator/ratelimitui/", as("ann")).header("Content-Type"))
                .startsWith("text/html");
        assertThat(app.get("/actuator/ratelimitui/app.js", as("ann")).header("Content-Type"))
                .startsWith("text/javascript");
        assertThat(app.get("/actuator/ratelimitui/settings", as("ann")).body())
                .contains("\"missingRole\":\"OPERATOR\"", "\"header\":\"X-CSRF-TOKEN\"");
        assertThat(app.get("/actuator/ratelimitui/settings", as("ops")).body()).doesNotContain("OPERATOR");
    }

    @Test
    void dashboardsCsrfTokenLetsItWrite() {
        Reply settings = app.get("/actuator/ratelimitui/settings", as("ops"));
        String[] session =
                join(as("ops"), "Cookie", settings.header("Set-Cookie").replaceFirst(";.*", ""));
        String token = settings.body().replaceFirst(".*\"token\":\"([^\"]+).*", "$1");

        assertThat(app.send("DELETE", Api.WITH_CSRF, "", session).status()).isIn(401, 403);
        assertThat(app.send("DELETE", Api.WITH_CSRF, "", join(session, "X-CSRF-TOKEN", token))
                        .status())
                .isEqualTo(200);
    }

    private boolean waitsAndLeaves(WaitingRoom room) {
        try (Socket caller = app.open("/open/queue")) {
            Wait.until("a wait or an answer", () -> room.waiting() == 1 || isAnswered(caller));
            return room.waiting() == 1;
        } catch (IOException e) {
            throw new AssertionError(e);
        }
    }

    private static boolean isAnswered(Socket caller) {
        try {
            return caller.getInputStream().available() > 0;
        } catch (IOException e) {
            throw new AssertionError(e);
        }
    }

    /** On a slow machine, a request could otherwise give up waiting for the lookup. */
    private boolean planIsKnown(String client) {
        try {
            app.bean(RateLimiter.class).usage(Client.of(client));
            return true;
        } catch (IllegalStateException notYet) {
            return false;
        }
    }

    private Reply logIn(String path, String user, String password) {
        return app.send("POST", path, "username=" + user + "&password=" + password, FORM);
    }

    private Reply change(String user, String... headers) {
        return app.send(
                "POST", "/actuator/ratelimit/rules/ip", "{\"limit\":\"9/h\"}", join(join(as(user), JSON), headers));
    }

    static String[] join(String[] headers, String... more) {
        return Stream.concat(Stream.of(headers), Stream.of(more)).toArray(String[]::new);
    }
}
