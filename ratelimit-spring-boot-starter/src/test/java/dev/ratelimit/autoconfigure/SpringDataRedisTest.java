package dev.ratelimit.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.redis.RedisTarget;
import dev.ratelimit.internal.redis.RedisTarget.Login;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.boot.test.util.TestPropertyValues;
import org.springframework.context.support.GenericApplicationContext;

/** Only reads properties. Nothing is connected to. */
@ExtendWith(OutputCaptureExtension.class)
class SpringDataRedisTest {

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            host=a ssl.bundle=                                | redis://a:6379  | 0
            host=a ssl.bundle= ssl.enabled=true               | rediss://a:6379 | 0
            host=a ssl.bundle=absent ssl.enabled=false        | redis://a:6379  | 0
            url=rediss://a:1 ssl.enabled=false                | rediss://a:1    | 0
            url=redis://a:1 ssl.enabled=true                  | rediss://a:1    | 0
            url=redis://a:1/2?timeout=5s&protocol=3           | redis://a:1     | 2
            url=redis://a?timeout=5s                          | redis://a:6379  | 0
            url=redis://:p@a:1?clientName=me@b                | redis://a:1     | 0
            url=redis://a:1/#main                             | redis://a:1     | 0
            url=redis://:p?x#y@a:1/2                          | redis://a:1     | 2
            url=redis://secret?x@a:1                          | redis://a:1     | 0
            url=redis://a:1 host=b port=2 database=3          | redis://a:1     | 0
            host=::1 database=3                               | redis://[::1]:6379 | 3
            cluster.nodes=::1:1,[::1]:2 masterreplica.nodes=b:1 | Redis Cluster at redis://[::1]:1, redis://[::1]:2 | 0
            masterreplica.nodes=a:1,b:2 database=3            | the master among redis://a:1, redis://b:2 | 3
            sentinel.master=m sentinel.nodes=a:1 cluster.nodes=b:1 url=redis://c:1/4 | Sentinel at redis://a:1 | 4
            """)
    void leadWhereBootWouldGo(String properties, String address, int database) {
        RedisTarget target = read(properties).orElseThrow();

        assertThat(target).hasToString(address);
        assertThat(target.database()).isEqualTo(database);
    }

    @Test
    void urlReplacesTheLoginAndDatabaseAndSaysSo(CapturedOutput output) {
        RedisTarget target =
                read("url=redis://a:1 username=ann password=hunter2 database=3").orElseThrow();

        assertThat(target.login()).isEqualTo(new Login(null, null));
        assertThat(output)
                .contains("spring.data.redis.password is ignored", "spring.data.redis.database is ignored")
                .doesNotContain("hunter2");
    }

    @Test
    void settingsThatNameNoServerDoNotAskForRedis() {
        assertThat(read("timeout=1s client-name=shop ssl.verify-hostname=false"))
                .isEmpty();
    }

    private static Optional<RedisTarget> read(String properties) {
        try (GenericApplicationContext context = new GenericApplicationContext()) {
            TestPropertyValues.of(properties
                            .replaceAll("(\\S+)", "spring.data.redis.$1")
                            .split(" "))
                    .applyTo(context);
            context.refresh();
            return new SpringDataRedis(context).target();
        }
    }
}
