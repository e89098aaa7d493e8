package dev.ratelimit.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.autoconfigure.RateLimitAutoConfiguration;
import dev.ratelimit.testing.RedisProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ApplicationContext;

/** A command-line application in a JVM of its own, which never closes its context. */
@Tag("servers")
class ExitTest {

    @ImportAutoConfiguration(RateLimitAutoConfiguration.class)
    static class Job {
        public static void main(String[] arguments) {
            ApplicationContext context = new SpringApplicationBuilder(Job.class)
                    .web(WebApplicationType.NONE)
                    .run(arguments);
            System.out.println("The job was " + Plain.acquire(context).outcome());
        }
    }

    @ParameterizedTest
    @CsvSource({"redis, true, ALLOWED", "proxy-manager, true, ALLOWED", "redis, false, UNAVAILABLE"})
    void endsWhenMainReturns(String store, boolean redisIsUp, String outcome, @TempDir Path directory)
            throws IOException, InterruptedException {
        Path log = directory.resolve("job.log");
        try (RedisProcess redis = redisIsUp ? RedisProcess.start() : RedisProcess.stopped()) {
            Process job = new ProcessBuilder(
                            Path.of(System.getProperty("java.home"), "bin", "java")
                                    .toString(),
                            "-XX:TieredStopAtLevel=1",
                            "-cp",
                            System.getProperty("java.class.path"),
                            Job.class.getName(),
                            "--ratelimit.store=" + store,
                            "--ratelimit.redis.url=" + redis.url(),
                            "--ratelimit.redis.timeout=20s",
                            "--ratelimit.rules.job.programmatic=true",
                            "--ratelimit.rules.job.limit=5/day",
                            "--ratelimit.rules.job.on-store-failure=closed")
                    .redirectErrorStream(true)
                    .redirectOutput(log.toFile())
                    .start();
            try {
                assertThat(job.waitFor(60, TimeUnit.SECONDS)).as("ended").isTrue();
                assertThat(Files.readString(log)).contains("The job was " + outcome);
                assertThat(job.exitValue()).isZero();
            } finally {
                job.destroyForcibly();
            }
        }
    }
}
