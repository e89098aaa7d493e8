package dev.ratelimit.internal.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.internal.config.Settings;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.mock.env.MockEnvironment;

@ExtendWith(OutputCaptureExtension.class)
class StartUpLineTest {

    @ParameterizedTest
    @CsvSource({
        "Apache Tomcat/11, server.forward-headers-strategy, framework, INFO, come from the connection.",
        "Apache Tomcat/11, spring.main.cloud-platform, kubernetes, INFO, Tomcat's forwarding",
        "Apache Tomcat/11, spring.main.cloud-platform, none, INFO, come from the connection.",
        "Apache Tomcat/11, server.tomcat.remoteip.remote-ip-header, X-Real-IP, INFO, Tomcat's forwarding",
        "jetty/12, server.request.header.forwarded.strategy, web-server, INFO, from any private address",
        "jetty/12, ratelimit.client.trusted-proxies, 10.0.0.0/8, INFO, X-Forwarded-For on connections from",
        "Other/1, server.forward-headers-strategy, native, WARN, what Other/1 reports"
    })
    void oneLineSaysWhereAddressesComeFrom(
            String server, String property, String value, String level, String says, CapturedOutput log) {
        MockEnvironment environment = new MockEnvironment().withProperty(property, value);

        new Addresses(Settings.read(environment).addresses(), Server.of(server, environment)).announce();

        assertThat(log.getAll().lines().filter(line -> line.contains("Callers' addresses")))
                .singleElement()
                .asString()
                .contains(level, says);
    }

    @Test
    void addressHeaderWithoutAProxyStopsStartUp() {
        MockEnvironment environment =
                new MockEnvironment().withProperty("ratelimit.client.address-header", "X-Real-IP");
        Addresses addresses = new Addresses(Settings.read(environment).addresses(), Server.of("jetty/12", environment));

        assertThatThrownBy(addresses::announce)
                .hasMessageContaining("List your proxies in ratelimit.client.trusted-proxies");
    }

    @Test
    void addressHeaderIsOneName() {
        MockEnvironment environment =
                new MockEnvironment().withProperty("ratelimit.client.address-header", "X-Real-IP, Forwarded");

        assertThatThrownBy(() -> Settings.read(environment)).hasMessageContaining("ratelimit.client.address-header");
    }
}
