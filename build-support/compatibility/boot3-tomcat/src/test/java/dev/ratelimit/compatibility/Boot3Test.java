package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import jakarta.servlet.ServletContext;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.SpringBootVersion;

class Boot3Test extends RunningShop {

    @Test
    void runsOnBoot3AndTomcatWithJunit5(@Autowired ServletContext server) {
        assertThat(SpringBootVersion.getVersion()).startsWith("3.5.");
        assertThat(server.getServerInfo()).contains("Tomcat");
        assertThat(Test.class.getPackage().getImplementationVersion()).startsWith("5.");
    }

    @Test
    void healthWorksWithoutTheLimitersDetail() {
        Reply health = get("/actuator/health");

        assertThat(health.json("$.status")).isEqualTo("UP");
        assertThat(health.body()).contains("\"redis\"").doesNotContain("\"ratelimit\"");
    }
}
