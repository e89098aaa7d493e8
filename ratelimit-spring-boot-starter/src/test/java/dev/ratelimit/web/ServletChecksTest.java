package dev.ratelimit.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.app.App;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** What start-up says about a servlet application's beans and paths. */
@ExtendWith(OutputCaptureExtension.class)
class ServletChecksTest {

    @Configuration(proxyBeanMethods = false)
    static class TwoWriters {
        @Bean
        RejectionWriter first() {
            return (request, response, decision) -> {};
        }

        @Bean
        RejectionWriter second() {
            return (request, response, decision) -> {};
        }
    }

    @RestController
    static class Books {
        @GetMapping("/api/books")
        String books() {
            return "ok";
        }
    }

    @Test
    void pathThatRepeatsTheContextPathAndMeetsNoControllerStopsStartUp() {
        assertThatThrownBy(() -> App.start(
                                Books.class,
                                "server.servlet.context-path=/shop",
                                "ratelimit.rules.api.path=/shop/api/**")
                        .close())
                .hasStackTraceContaining("Remove /shop from it");
        App.start(Books.class, "server.servlet.context-path=/api", "ratelimit.rules.api.path=/api/**")
                .close();
    }

    @Test
    void keyThatNamesNoResolverStopsStartUp() {
        Setup setup = Setup.with().rule("api", "path=/api/**", "key=bean:tenant");

        assertThatThrownBy(() -> setup.start().close()).hasStackTraceContaining("ratelimit.rules.api.key");
    }

    @Test
    void twoWritersStopStartUp() {
        assertThatThrownBy(() -> Setup.with(TwoWriters.class).start().close())
                .hasStackTraceContaining("several RejectionWriter beans: [first, second]");
    }

    @Test
    void listsTheRulesAndWarnsOfMembersThatNoRequestCanName(CapturedOutput log) {
        Setup.with()
                .set("ratelimit.client.members.paid=demo-paid")
                .rule("api", "path=/api")
                .start()
                .close();

        assertThat(log.getAll())
                .contains("Rate limit rules: api [/api]")
                .containsOnlyOnce("Set ratelimit.client.key")
                .doesNotContain("demo-paid");
    }

    @Test
    void warnsOfAPathThatRepeatsTheContextPathWhereAControllerMayToo(CapturedOutput log) {
        Setup.with()
                .set("server.servlet.context-path=/shop")
                .rule("repeats", "path=/shop/api/**")
                .rule("similar", "path=/shopping/**")
                .start()
                .close();

        assertThat(log.getAll())
                .containsOnlyOnce("The path of rule 'repeats' begins with /shop")
                .doesNotContain("The path of rule 'similar'");
    }
}
