package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import jakarta.servlet.ServletContext;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.SpringBootVersion;

class JettyTest extends RunningShop {

    @Test
    void runsOnBoot4AndJetty(@Autowired ServletContext server) {
        assertThat(SpringBootVersion.getVersion()).startsWith("4.");
        assertThat(server.getServerInfo()).containsIgnoringCase("jetty");
    }

    @Test
    void healthNamesTheStore() {
        assertThat(get("/actuator/health").json("$.components.ratelimit.details.type"))
                .isEqualTo("redis");
    }
}
