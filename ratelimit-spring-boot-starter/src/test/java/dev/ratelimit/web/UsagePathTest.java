package dev.ratelimit.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Usage;
import dev.ratelimit.app.App;
import dev.ratelimit.app.Reply;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class UsagePathTest {

    private static final String USAGE = "/api/usage";

    @AutoClose
    private static final App APP = Setup.with()
            .set("ratelimit.usage-path=" + USAGE, "ratelimit.client.key=header:X-Key")
            .set("ratelimit.client.unlisted=anonymous", "ratelimit.client.members.paid=ann,bob,cy")
            .rule("api", "path=/api/**", "limit=60/min, 3/month, 2 concurrent")
            .rule("daily", "path=/daily", "key=header:X-Key", "algorithm=fixed-window", "limit=5/day")
            .rule("exports", "programmatic=true", "plans.free=0", "plans.paid=unlimited")
            .rule("tenant", "path=/api/**", "key=header:X-Tenant", "limit=100/month")
            .rule("everyone", "path=/api/**", "key=global", "limit=100/month")
            .rule("trial", "path=/api/**", "limit=9/month", "shadow=true")
            .start();

    @Test
    void replyListsTheLimitsThatCountTheCallerAlone() {
        APP.get("/api/a", "X-Key", "ann");
        // The permit comes back just after the response.
        await().until(() ->
                APP.bean(RateLimiter.class).usage(Client.of("ann")).get(2).used() == 0);
        Reply reply = APP.get(USAGE, "X-Key", "ann", "Accept", "text/html");

        assertThat(reply.body()).isEqualTo("""
                {"plan":"paid","limits":[\
                {"rule":"api","limit":"60/min","used":1,"remaining":59,"reset":1767225601},\
                {"rule":"api","limit":"3/month","used":1,"remaining":2,"reset":1769904000},\
                {"rule":"api","limit":"2 concurrent","used":0,"remaining":2,"reset":1767225600},\
                {"rule":"daily","limit":"5/d","used":0,"remaining":5,"reset":1767312000}]}""");
        assertThat(List.of(reply.header("Content-Type"), reply.header("Cache-Control")))
                .containsExactly("application/json", "no-store");
        assertThat(APP.bean(RateLimiter.class).usage(Client.of("ann")))
                .hasSize(4)
                .contains(new Usage("api", "3/month", 1, 2, Duration.ofDays(31)));
    }

    @Test
    void onlyReadingThatVeryPathIsFree() {
        assertThat(APP.statuses(5, USAGE, "X-Key", "bob", "X-Tenant", "t")).containsOnly(200);
        assertThat(APP.send("HEAD", USAGE, "", "X-Key", "bob").status()).isEqualTo(200);
        assertThat(Setup.left(APP, "tenant", "t")).isEqualTo(100);

        APP.send("POST", USAGE, "", "X-Key", "bob");
        APP.get(USAGE + "/more", "X-Key", "bob");
        assertThat(Setup.left(APP, "api", "bob")).isOne();
    }

    @Test
    void idThatIsNotBelievedShowsOnlyTheAddressesUsage() {
        APP.get("/daily", "X-Key", "stranger");

        assertThat(APP.get(USAGE, "X-Key", "another").body())
                .contains("\"plan\":\"free\"", "{\"rule\":\"exports\",\"limit\":\"0\",\"used\":0,\"remaining\":0")
                .contains("{\"rule\":\"daily\",\"limit\":\"5/d\",\"used\":1,");
    }

    @Test
    void rulesAgainstGuessingStillApply() {
        try (App app = Setup.with(PlainPasswords.class)
                .set("ratelimit.usage-path=" + USAGE)
                .set("spring.security.user.name=ann", "spring.security.user.password=right")
                .rule("api", "path=/**", "limit=1/month")
                .rule("flood", "path=/**", "key=ip", "limit=10/h")
                .rule("guesses", "path=/**", "key=ip", "count=failures", "limit=2/h")
                .startSecured()) {
            assertThat(app.statuses(2, "/a", Setup.basic("ann", "right"))).containsExactly(200, 429);
            Setup.advance(app, 3600);
            assertThat(app.get(USAGE, Setup.basic("ann", "right")).body()).contains("\"used\":1");
            Setup.awaitLeft(app, "guesses", "127.0.0.1", 2);

            assertThat(app.statuses(3, USAGE, Setup.basic("ann", "wrong"))).containsExactly(401, 401, 429);
            assertThat(Setup.left(app, "flood", "127.0.0.1")).isEqualTo(7);
        }
    }

    @Test
    void switchedOffLimiterHasNoLimitsToShow() {
        try (App app = Setup.with()
                .set("ratelimit.usage-path=" + USAGE, "ratelimit.enabled=false")
                .rule("api", "path=/**")
                .start()) {
            assertThat(app.get(USAGE).body()).isEqualTo("{\"plan\":\"free\",\"limits\":[]}");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"usage", "/api/**", "/usage/{id}", "/a,/b", "/a/../b", "false"})
    void anythingButOnePlainPathStopsStartUp(String path) {
        assertThatThrownBy(
                        () -> Setup.with().set("ratelimit.usage-path=" + path).start())
                .rootCause()
                .hasMessageContainingAll("ratelimit.usage-path", "such as /api/rate_limit");
    }
}
