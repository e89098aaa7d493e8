package dev.ratelimit.faults;

import static dev.ratelimit.faults.Site.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.testing.RedisProcess;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

@ExtendWith(OutputCaptureExtension.class)
@Tag("servers")
class OutageLogTest {

    private static final String PASSWORD = "hunter2";
    private static final String LOST = "The rate limit store is unavailable";
    private static final String BACK = "The rate limit store is back";

    @Test
    void eachOutageIsTwoLinesWithNoSecretInThem(CapturedOutput output) {
        try (RedisProcess redis = RedisProcess.start("--requirepass", PASSWORD);
                Site site = Site.start("ratelimit.redis.url=redis://:" + PASSWORD + "@" + redis.address());
                Traffic traffic = Traffic.on(site)) {
            site.awaitExact();

            assertThat(linesOf(output, traffic, redis::kill, redis::restart))
                    .satisfiesExactly(
                            lost -> assertThat(lost).contains("WARN", LOST, redis.address()),
                            back -> assertThat(back).contains("INFO", BACK));
            assertThat(linesOf(output, traffic, redis::freeze, redis::thaw))
                    .satisfiesExactly(
                            lost -> assertThat(lost).contains("WARN", LOST, "no answer in time"),
                            back -> assertThat(back).contains("INFO", BACK));
            assertThat(output).doesNotContain(PASSWORD, Site.CLIENT_PREFIX);
        }
    }

    @ParameterizedTest
    @CsvSource({
        ":not-hunter2@, '', the user name or password is wrong or missing",
        "nobody:hunter2@, '', the user name or password is wrong or missing",
        "'', '', the user name or password is wrong or missing",
        ":hunter2@, /99, that database does not exist",
        "reader:hunter2@, '', the Redis user lacks a permission"
    })
    void refusedLoginIsReportedOnceAndPlainly(String login, String database, String reason, CapturedOutput output) {
        try (RedisProcess redis = RedisProcess.start("--requirepass", PASSWORD)) {
            redis.command("ACL", "SETUSER", "reader", "on", ">" + PASSWORD, "~*", "&*", "+@read", "+@connection");

            assertReported("ratelimit.redis.url=redis://" + login + redis.address() + database, reason, output);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "ratelimit.redis.url=redis://:hunter2@, nothing accepts connections at that address",
        "spring.data.redis.sentinel.master=main spring.data.redis.sentinel.nodes=, no connection could be made"
    })
    void addressWhereNothingListensIsReportedOnceAndPlainly(String properties, String reason, CapturedOutput output) {
        try (RedisProcess redis = RedisProcess.stopped()) {
            assertReported(properties + redis.address(), reason, output);
        }
    }

    /** Redisson warns of each attempt to reach a Cluster, so there must be few. */
    @Test
    void clusterThatIsDownAtStartDoesNotFloodTheLog(CapturedOutput output) {
        try (RedisProcess redis = RedisProcess.stopped()) {
            Plain.with("spring.data.redis.cluster.nodes=" + redis.address()).run(context -> {
                eventually().until(() -> output.getAll().contains(LOST));
                int start = output.length();
                long since = System.nanoTime();
                eventually()
                        .during(Duration.ofSeconds(1))
                        .until(() -> !Plain.acquire(context).allowed());

                long lines = output.getAll().substring(start).lines().count();
                long seconds = Duration.ofNanos(System.nanoTime() - since).toSeconds();
                assertThat(lines).isLessThanOrEqualTo(2 * (seconds + 1));
            });
        }
    }

    private static void assertReported(String properties, String reason, CapturedOutput output) {
        Plain.with(properties.split(" ")).run(context -> {
            eventually().until(() -> output.getAll().contains(LOST));
            eventually()
                    .during(Duration.ofMillis(300))
                    .until(() -> !Plain.acquire(context).allowed());
        });

        assertThat(output.getAll().lines().filter(line -> line.matches(".*\\b(WARN|ERROR)\\b.*")))
                .singleElement()
                .asString()
                .contains(LOST, reason);
        assertThat(output).doesNotContain(PASSWORD, Site.CLIENT_PREFIX);
    }

    private static List<String> linesOf(CapturedOutput output, Traffic traffic, Runnable fault, Runnable repair) {
        int start = output.length();
        fault.run();
        eventually().until(() -> output.getAll().indexOf(LOST, start) >= 0);
        traffic.keepUp(Duration.ofMillis(1500));
        repair.run();
        eventually().until(() -> output.getAll().indexOf(BACK, start) >= 0);
        traffic.awaitMore();
        return output.getAll().substring(start).lines().toList();
    }
}
