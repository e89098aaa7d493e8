package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.testing.RedisProcess;
import dev.ratelimit.testing.Wait;
import java.io.File;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Starts {@link Bystander} in two JVMs, of which one has the starter, and compares conditions, beans and warnings. */
final class Comparison {

    private static final String STARTER = "ratelimit-spring-boot-starter";

    /** Boot 3.5 sets this up wherever Netty is, which Redisson needs. Without its one property, it does nothing. */
    private static final Pattern NETTY = Pattern.compile("(?i)NettyAutoConfiguration|NettyProperties");

    private Comparison() {}

    /** The artifacts are separated by spaces, and {@code +web} is short for {@code spring-boot-starter-web}. */
    static void assertUnchanged(String artifacts, String cacheManager, String... settings) throws Exception {
        String own = artifacts.replace("+", "spring-boot-starter-");
        try (RedisProcess redis = RedisProcess.start();
                Run without = Run.start(own, redis, 1, settings);
                Run with = Run.start(own + " " + STARTER, redis, 2, settings)) {
            List<String> before = without.facts();
            List<String> after = with.facts();

            assertThat(before).contains(cacheManager + " gives 1 and 1").noneMatch(Comparison::isTheStarters);
            assertThat(after).anyMatch(fact -> fact.contains("RateLimitAutoConfiguration"));
            assertThat(after.stream().filter(fact -> !isTheStarters(fact) && !before.contains(fact)))
                    .as("only with the starter")
                    .isEmpty();
            assertThat(before.stream().filter(fact -> !after.contains(fact)))
                    .as("only without the starter")
                    .isEmpty();
        }
    }

    private static boolean isTheStarters(String fact) {
        return fact.matches("(bean|condition) .*")
                && fact.replace("dev.ratelimit.compatibility", "")
                        .toLowerCase(Locale.ROOT)
                        .contains("ratelimit");
    }

    private record Run(Process process, Path log) implements AutoCloseable {

        static Run start(String artifacts, RedisProcess redis, int database, String... settings) throws Exception {
            List<String> classPath = new ArrayList<>(new Libraries().jars(List.of(artifacts.split(" "))));
            classPath.add("target/test-classes");
            // The test helpers alone, since their dependencies would change what Boot finds.
            URL helpers = Wait.class.getProtectionDomain().getCodeSource().getLocation();
            classPath.add(Path.of(helpers.toURI()).toString());
            List<String> command = new ArrayList<>(List.of(
                    Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                    "-XX:TieredStopAtLevel=1",
                    "-XX:+UseSerialGC",
                    "-cp",
                    String.join(File.pathSeparator, classPath),
                    Bystander.class.getName(),
                    "--server.address=127.0.0.1",
                    "--server.port=0",
                    "--spring.security.user.password=unused",
                    "--spring.data.redis.url=" + redis.url() + "/" + database,
                    "--ratelimit.redis.timeout=20s",
                    // With no rule at all, the starter warns.
                    "--ratelimit.rules.job.programmatic=true",
                    "--logging.pattern.console=%level %logger %message%n"));
            Stream.of(settings).forEach(setting -> command.add("--" + setting));
            Path log = Files.createTempFile(Path.of("target"), "bystander", ".log");
            return new Run(
                    new ProcessBuilder(command)
                            .redirectErrorStream(true)
                            .redirectOutput(log.toFile())
                            .start(),
                    log);
        }

        List<String> facts() throws Exception {
            boolean ended = process.waitFor(3, TimeUnit.MINUTES) && process.exitValue() == 0;
            assertThat(ended).withFailMessage("%s", Files.readString(log)).isTrue();
            return Files.readAllLines(log).stream()
                    .filter(line -> line.startsWith(Bystander.FACT) || line.matches("(WARN|ERROR) .*"))
                    .filter(NETTY.asPredicate().negate())
                    .map(line -> line.replace(Bystander.FACT, ""))
                    .toList();
        }

        @Override
        public void close() {
            process.destroyForcibly();
        }
    }
}
