package dev.ratelimit.operate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.testing.RedisProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** promtool tests the rules on made-up series. This holds those to what an instance really exports. */
@Tag("servers")
class AlertRulesTest {

    @Test
    void everyMeterAndTagInTheAlertRulesIsScrapedBeforeTheFirstRequest() throws IOException {
        String rules = Files.readString(Path.of("../monitoring/alerts.yml"));
        try (RedisProcess redis = RedisProcess.start();
                Instance one = Instance.on(
                        redis,
                        "ratelimit.rules.pay.programmatic=true",
                        "ratelimit.rules.pay.plans.free=0",
                        "ratelimit.rules.pay.ban=1h",
                        "ratelimit.overload.enabled=true",
                        "ratelimit.rules.pay.on-store-failure=closed")) {
            String scrape = one.app().get("/actuator/prometheus").body();

            assertThat(all("(?m)^(ratelimit_\\w+)", scrape)).containsAll(all("(ratelimit_\\w+)", rules));
            assertThat(all("outcome=\"(.*?)\"", scrape)).containsAll(all("outcome=~?\"(.*?)\"", rules));
            assertThat(all("rule=\"(.*?)\"", scrape)).containsAll(all("rule!=\"(.*?)\"", rules));
        }
    }

    private static List<String> all(String regex, String text) {
        List<String> found = Pattern.compile(regex)
                .matcher(text)
                .results()
                .flatMap(match -> Stream.of(match.group(1).split("\\|")))
                .toList();
        assertThat(found).as(regex).isNotEmpty();
        return found;
    }
}
