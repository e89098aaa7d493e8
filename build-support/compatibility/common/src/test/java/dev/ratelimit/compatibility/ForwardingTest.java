package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Whom the limiter believes, under each thing that Boot can do with forwarded headers. The test plays the proxy. */
class ForwardingTest {

    private static final String FOR = "X-Forwarded-For: ";
    private static final String TRUSTED = "ratelimit.client.trusted-proxies=127.0.0.1";

    @ParameterizedTest
    @ValueSource(
            strings = {
                Site.KUBERNETES,
                "server.forward-headers-strategy=framework",
                "server.forward-headers-strategy=none"
            })
    void trustedProxiesAloneSayWhomToBelieve(String forwarding) throws IOException {
        try (Site site = new Site(forwarding, TRUSTED, "ratelimit.client.plan-from=header:X-Plan")) {
            assertThat(site.status(FOR + "192.0.2.1")).isEqualTo(200);
            assertThat(site.status(FOR + Site.EXEMPT + ", 192.0.2.1")).isEqualTo(429);
            assertThat(site.status(FOR + "192.0.2.1", "Forwarded: for=" + Site.EXEMPT))
                    .isEqualTo(429);
            assertThat(site.status(FOR + "10.5.5.5")).isEqualTo(200);
            assertThat(site.status(FOR + Site.EXEMPT + ", 10.5.5.5")).isEqualTo(429);
            assertThat(site.status(FOR + Site.EXEMPT + ", " + Site.BLOCKED)).isEqualTo(403);
            assertThat(site.get("/plan", FOR + "192.0.2.1", "X-Plan: paid")).contains("X-RateLimit-Remaining: 599");
        }
    }

    @Test
    void privatePeerThatIsNotListedChoosesNeitherAddressNorPlan() throws IOException {
        try (Site site = new Site(
                "server.forward-headers-strategy=native",
                "ratelimit.client.trusted-proxies=10.0.0.1",
                "ratelimit.client.plan-from=header:X-Plan")) {
            assertThat(site.status(FOR + "192.0.2.1")).isEqualTo(200);
            assertThat(site.status(FOR + Site.EXEMPT)).isEqualTo(429);
            assertThat(site.get("/plan", FOR + "10.0.0.1", "X-Plan: paid")).contains("X-RateLimit-Remaining: 59\r");
        }
    }

    @Test
    void withNoListCallersBehindAPrivateIngressAreToldApart() throws IOException {
        try (Site site = new Site(Site.KUBERNETES)) {
            assertThat(site.status(FOR + "192.0.2.1")).isEqualTo(200);
            assertThat(site.status(FOR + "192.0.2.2, 10.0.0.1")).isEqualTo(200);
            assertThat(site.status(FOR + Site.EXEMPT + ", 192.0.2.1")).isEqualTo(429);
            assertThat(site.status(FOR + "192.0.2.1", "Forwarded: for=" + Site.EXEMPT))
                    .isEqualTo(429);
            assertThat(site.status(FOR + "127.0.0.1, " + Site.BLOCKED)).isEqualTo(403);
        }
    }

    @Test
    void applicationSeesWhatItSeesWithoutTheLimiter() throws IOException {
        String[] headers = {FOR + "192.0.2.9, 192.0.2.1, 10.0.0.1", "X-Forwarded-Proto: https"};
        try (Site with = new Site(Site.KUBERNETES, TRUSTED);
                Site without = new Site(Site.KUBERNETES, "ratelimit.enabled=false")) {
            assertThat(with.body("/seen", headers)).startsWith("192.0.2.").isEqualTo(without.body("/seen", headers));
        }
    }
}
