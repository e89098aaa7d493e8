package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.RULES;
import static dev.ratelimit.operate.Instance.eventually;
import static dev.ratelimit.operate.Instance.json;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.app.Reply;
import dev.ratelimit.testing.RedisProcess;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Tag("servers")
class ShadowRulesTest {

    @Nested
    class InMemory extends Behaviour {
        @Override
        Instance start() {
            return Instance.inMemory();
        }
    }

    @Nested
    class OnRedis extends Behaviour {
        @AutoClose
        private final RedisProcess redis = RedisProcess.start();

        @Override
        Instance start() {
            return Instance.on(redis);
        }
    }

    @TestInstance(TestInstance.Lifecycle.PER_CLASS)
    abstract static class Behaviour {

        private Instance one;

        abstract Instance start();

        @BeforeAll
        void open() {
            one = start();
        }

        @AfterAll
        void close() {
            one.close();
        }

        @Test
        void recordsOnlyWhatItAloneWouldHaveRefused() {
            one.change(RULES + "five", "{'path':'/both','limit':'5/h'}");
            one.change(RULES + "two", "{'path':'/both','limit':'2/h','shadow':true}");

            List<Reply> replies =
                    Stream.generate(() -> one.call("/both", "six")).limit(6).toList();

            assertThat(replies).extracting(Reply::status).containsExactly(200, 200, 200, 200, 200, 429);
            assertThat(replies).extracting(Reply::remaining).containsExactly(4L, 3L, 2L, 1L, 0L, 0L);
            assertThat(replies)
                    .extracting(reply -> reply.number("X-RateLimit-Limit"))
                    .containsOnly(5L);
            assertThat(replies.get(5).body()).contains("five").doesNotContain("two");
            assertCounts("two", "{'allowed':2,'refused':0,'wouldRefuse':3}");
            assertCounts("five", "{'allowed':5,'refused':1,'wouldRefuse':0}");
            eventually(() -> assertThat(one.mostRefused("two"))
                    .extracting(row -> row.get("refusals").asInt() + " " + row.get("shadow"))
                    .containsExactly("3 true"));
        }

        @ParameterizedTest
        @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
                zero    | 'limit':'0'                       | 0 | 3
                costly  | 'limit':'1/h','cost':2            | 0 | 3
                banning | 'limit':'1/h','ban':'1d'          | 1 | 2
                waiting | 'limit':'1/45min','maxWait':'1h'  | 2 | 1
                """)
        void changesNoResponseHeaderOrDelay(String name, String fields, int allowed, int wouldRefuse) {
            Reply plain = one.call("/" + name, name);
            one.change(RULES + name, "{'path':'/" + name + "','shadow':true," + fields + "}");

            for (int i = 0; i < 3; i++) {
                Reply reply = one.call("/" + name, name);
                assertThat(reply.body()).isEqualTo("ok");
                assertThat(reply.response().headers().map().keySet())
                        .isEqualTo(plain.response().headers().map().keySet());
            }

            assertCounts(name, "{'allowed':" + allowed + ",'refused':0,'wouldRefuse':" + wouldRefuse + "}");
        }

        @Test
        void enforcingKeepsWhatWasSpentInShadow() {
            one.change(RULES + "trial", "{'path':'/trial','limit':'3/h','shadow':true}");
            one.calls(2, "/trial", "trial");
            assertCounts("trial", "{'allowed':2,'refused':0,'wouldRefuse':0}");

            one.change(RULES + "trial", "{'shadow':false}");

            assertThat(one.calls(2, "/trial", "trial")).containsExactly(200, 429);
        }

        private void assertCounts(String rule, String counts) {
            eventually(() -> assertThat(one.read(RULES + rule).get("counts")).isEqualTo(json(counts)));
        }
    }
}
