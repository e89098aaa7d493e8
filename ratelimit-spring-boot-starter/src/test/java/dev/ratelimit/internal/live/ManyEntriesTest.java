package dev.ratelimit.internal.live;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import dev.ratelimit.app.Parallel;
import dev.ratelimit.internal.backend.Backend;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.redis.RedisBackend;
import dev.ratelimit.internal.redis.RedisLink;
import dev.ratelimit.internal.store.Links;
import dev.ratelimit.internal.support.Notices;
import dev.ratelimit.testing.RedisProcess;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.StringCodec;
import org.redisson.config.Config;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

/** Two instances on one Redis, which read only when told to, so that their work can be counted. */
@ExtendWith(OutputCaptureExtension.class)
@Tag("servers")
class ManyEntriesTest {

    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    private static RedisProcess redis;
    private static RedisLink link;

    private record Work(long writerBytes, long readerBytes, long commands) {}

    @BeforeAll
    static void start() {
        redis = RedisProcess.start();
        Config config = new Config();
        config.useSingleServer().setAddress(redis.url());
        RedissonClient client = Redisson.create(config);
        link = new RedisLink(client, "test", client::shutdown, Duration.ofSeconds(20));
    }

    @AfterAll
    static void stop() {
        link.close();
        redis.close();
    }

    @Test
    void writeCostsTheSameAmong19600EntriesAsAmongTen() {
        work("warm", 10);
        Work few = work("few", 10);
        Work many = work("many", 19_600);

        assertThat(many.writerBytes()).isLessThan(few.writerBytes() * 5 / 4);
        assertThat(many.readerBytes()).isLessThan(few.readerBytes() * 5 / 4);
        assertThat(many.commands()).isEqualTo(few.commands());
        assertThat(redis.calls("hgetall")).isZero();
    }

    @Test
    void hundredParallelBansOnTwoInstancesAllSucceed() {
        fill("crowd", 19_600);
        List<Node> nodes = List.of(node("crowd"), node("crowd"));

        Parallel.run(100, 100, i -> {
            nodes.get(i % 2).ban(new Digest(1, i), Node.FAR_FUTURE, null);
            return i;
        });

        for (Node node : nodes) {
            node.editor().refresh();
            assertThat(node.policy().get().bans()).hasSize(9_900);
        }
    }

    @Test
    void emptiedRedisGetsEverythingBackWithOneWarning(CapturedOutput log) {
        fill("lost", 19_600);
        Node node = node("lost");
        Node other = node("lost");
        int logged = log.length();

        redis.command("DEL", "lost:live");
        node.editor().refresh();
        other.editor().refresh();

        assertThat(log.getAll().substring(logged).lines().filter(line -> line.contains("WARN")))
                .singleElement()
                .asString()
                .contains("have been put back");
        assertThat(node("lost").policy().get().bans()).hasSize(9_800);
        assertThat(other.policy().get().assignments()).hasSize(9_800);
    }

    @Test
    void onlyTheWordChangedIsNews() {
        AtomicInteger news = new AtomicInteger();
        List<String> heard = new CopyOnWriteArrayList<>();
        Backend.Services services = RedisBackend.on(link, "news", false).start().apply(() -> true);
        try (Notices notices = services.notices()) {
            notices.on(OverrideStore.CHANGED, text -> news.incrementAndGet());
            Awaitility.await().until(notices::areArriving);
            link.client()
                    .getTopic("news:live", StringCodec.INSTANCE)
                    .addListener(String.class, (channel, message) -> heard.add(message));

            Stream.of("reset h_x", "changeling", "changed", "last")
                    .forEach(message -> redis.command("PUBLISH", "news:live", message));

            Awaitility.await().until(() -> heard.contains("last") && news.get() > 0);
            assertThat(news).hasValue(1);
        }
    }

    /** What it takes to write, and on another instance to read, every kind of entry. */
    private static Work work(String prefix, int entries) {
        fill(prefix, entries);
        Node writer = node(prefix);
        Node reader = node(prefix);
        redis.command("CONFIG", "RESETSTAT");
        long written = 0;
        long read = 0;
        for (int i = 0; i < 10; i++) {
            Digest client = new Digest(1, i);
            String limit = (i + 5) + "/h";
            written += allocatedBy(() -> {
                writer.ban(client, Node.FAR_FUTURE, new Digest(2, 0));
                writer.set(Kind.ASSIGNMENT, client.handle(), Map.of("label", "***", "plan", "gold"));
                writer.set(Kind.RULE, "api", Map.of("name", "api", "limit", limit));
                writer.set(Kind.PLAN, "gold", Map.of("name", "gold", "limit", limit));
            });
            read += allocatedBy(reader.editor()::refresh);
            assertThat(reader.policy().get().bans()).containsKey(client);
        }
        return new Work(
                written,
                read,
                Stream.of("hget", "hmget", "hset", "hdel", "hlen")
                        .mapToLong(redis::calls)
                        .sum());
    }

    private static long allocatedBy(Runnable work) {
        long before = THREADS.getCurrentThreadAllocatedBytes();
        work.run();
        return THREADS.getCurrentThreadAllocatedBytes() - before;
    }

    private static Node node(String prefix) {
        Node node = Node.on(Links.services(link, prefix).liveEntries());
        node.editor().refresh();
        return node;
    }

    private static void fill(String prefix, int entries) {
        List<String> command =
                new ArrayList<>(List.of("HSET", prefix + ":live", "format", "1", "epoch", "e", "revision", "1"));
        command.addAll(List.of("rule:api", "limit=1%2Fh&name=api", "plan:gold", "limit=3%2Fh&name=gold"));
        for (int i = 0; i < entries / 2; i++) {
            String handle = new Digest(0, i).handle();
            command.addAll(List.of(
                    "assignment:" + handle,
                    "label=***&plan=gold",
                    "ban:" + handle,
                    "label=***&until=" + Node.FAR_FUTURE));
        }
        redis.command(command.toArray(String[]::new));
    }
}
