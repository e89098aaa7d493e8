package dev.ratelimit.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.app.App;
import dev.ratelimit.testing.RedisProcess;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What the release wrote to Redis opens whole, and is still written where the release would look for it. */
@Tag("servers")
class StoredDataTest {

    private static final Snapshot RELEASED = new Snapshot(Released.lines("redis-contents.txt"));
    private static final long HOUR = 3600;
    private static final long DAY = 24 * HOUR;

    @Test
    void opensAllThatTheReleaseWrote() {
        Conversation reads = upgraded("redis-reads.txt");
        try (RedisProcess redis = RedisProcess.start()) {
            RELEASED.restore(redis);
            try (App app = reads.start(redis)) {
                assertThat(reads.differences(app)).isEmpty();

                assertThat(app.get("/actuator/ratelimit").json().get("overridesNotApplied"))
                        .isEmpty();
                assertThat(app.get("/guarded", "X-API-Key", "ann").number("Retry-After"))
                        .as("what is left of the rule's ban")
                        .isBetween(300 * DAY - HOUR, 300 * DAY);
                assertThat(app.get("/", "X-API-Key", "Mallory").number("Retry-After"))
                        .as("what is left of the operator's ban")
                        .isBetween(DAY - HOUR, DAY);
            }
        }
    }

    @Test
    void writesUnderTheKeysThatTheReleaseReads() {
        Conversation writes = upgraded("redis-writes.txt");
        try (RedisProcess redis = RedisProcess.start();
                App app = writes.start(redis)) {
            assertThat(writes.differences(app)).isEmpty();

            Snapshot written = Snapshot.of(redis);
            assertThat(written.shapes()).containsAll(RELEASED.shapes());
            // The release rejects an entry with a field that it does not know, so entries must match exactly.
            assertThat(liveEntries(written)).containsAll(liveEntries(RELEASED));
        }
    }

    /** With the changelog's step for API keys that nothing lists. */
    private static Conversation upgraded(String file) {
        return new Conversation(
                Stream.concat(Stream.of("--ratelimit.client.unlisted=client"), Released.lines(file).stream())
                        .toList());
    }

    private static Iterable<String> liveEntries(Snapshot snapshot) {
        return snapshot.lines().stream()
                .filter(line -> line.matches("HSET \\S+:live (format |rule:|plan:|assignment:|ban:).*"))
                .map(line -> line.replaceAll("until=\\d+", "until=N"))
                .toList();
    }
}
