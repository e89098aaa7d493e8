package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.eclipse.jetty.server.ProxyConnectionFactory;
import org.eclipse.jetty.server.ServerConnector;
import org.junit.jupiter.api.Test;
import org.springframework.boot.jetty.JettyServerCustomizer;
import org.springframework.context.annotation.Bean;

/** Jetty's forwarding believes anyone. The PROXY protocol lets a loopback connection stand for a public one. */
class PublicCallerTest {

    private static final String CALLER = "192.0.2.1";
    private static final String INGRESS = "10.0.0.1";

    static class ProxyProtocol {
        @Bean
        JettyServerCustomizer proxyProtocol() {
            return server -> ((ServerConnector) server.getConnectors()[0])
                    .addFirstConnectionFactory(new ProxyConnectionFactory());
        }
    }

    @Test
    void publicCallerNeverChoosesItsAddress() throws IOException {
        try (Site site = new Site(ProxyProtocol.class, Site.KUBERNETES)) {
            assertThat(from(site, CALLER, "X-Forwarded-For: 192.0.2.2")).startsWith("HTTP/1.1 200");
            assertThat(from(site, CALLER, "X-Forwarded-For: " + Site.EXEMPT)).startsWith("HTTP/1.1 429");
            assertThat(from(site, CALLER, "Forwarded: for=" + Site.EXEMPT)).startsWith("HTTP/1.1 429");
            assertThat(from(site, Site.BLOCKED, "X-Forwarded-For: 192.0.2.3")).startsWith("HTTP/1.1 403");
            assertThat(from(site, INGRESS, "Forwarded: for=" + CALLER)).startsWith("HTTP/1.1 429");
        }
    }

    @Test
    void whereBootNamesForwardedTheOtherHeaderIsIgnored() throws IOException {
        try (Site site =
                new Site(ProxyProtocol.class, Site.KUBERNETES, "server.request.header.forwarded.naming=rfc-7239")) {
            assertThat(from(site, INGRESS, "Forwarded: for=" + Site.BLOCKED + "\r\nX-Forwarded-For: " + CALLER))
                    .startsWith("HTTP/1.1 403");
        }
    }

    private static String from(Site site, String peer, String header) throws IOException {
        return site.send("PROXY TCP4 " + peer + " 127.0.0.1 4711 80\r\nGET /ip HTTP/1.0\r\n" + header + "\r\n\r\n");
    }
}
