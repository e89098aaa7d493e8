package dev.ratelimit.internal.live;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.testing.MutableClock;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Which fields of the store an entry takes, and what becomes of those that earlier releases wrote. */
class StoredFieldsTest {

    private final Map<String, String> hash = new TreeMap<>();
    private final MutableClock clock = new MutableClock();
    private final OverrideStore store = new OverrideStore() {
        @Override
        public Update read(String knownVersion) {
            return new Update("", true, Map.copyOf(hash));
        }

        @Override
        public Optional<String> write(String knownVersion, Map<String, String> texts) {
            hash.putAll(texts);
            hash.values().removeIf(String::isEmpty);
            return Optional.of("");
        }
    };
    private final Node node = Node.on(store, clock);

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            RULE | cost=2&name=api&notify-at=80%25&status=503
            RULE | limit=5/s, 2 concurrent, 9/month&name=api
            RULE | key=subnet:24,param:u&name=api
            RULE | created=true&limit=9/month&name=new&path=/new
            PLAN | extends=paid&name=free
            PLAN | limit=9/month&name=gold
            """)
    void lastingValuesTakeOneField(Kind kind, String values) {
        String name = Layers.pairs(values).get("name");

        set(kind, name, values, Layers.FOR_EVER);

        assertThat(hash).containsOnlyKeys(kind.field(name), "history:1");
        assertThat(readAnew(kind, name)).isEqualTo(Layers.pairs(values));
    }

    @Test
    void anEditJoinsTheTwoFieldsOfTheSecondRelease() {
        storeAsTheSecondRelease();

        set(Kind.RULE, "api", "cost=2&name=api", Layers.FOR_EVER);

        assertThat(hash).containsOnlyKeys("rule:api", "history:1");
        assertThat(readAnew(Kind.RULE, "api")).isEqualTo(Layers.pairs("cost=2&limit=5/s, 9/month&name=api&status=503"));
    }

    @Test
    void theNextEditDeletesWhatHasEnded() {
        long end = clock.millis() + 1000;
        set(Kind.RULE, "api", "limit=1/h&name=api", Layers.FOR_EVER);
        set(Kind.RULE, "api", "limit=9/h&name=api", end);
        set(Kind.PLAN, "free", "limit=9/h&name=free", end);
        set(Kind.ASSIGNMENT, new Digest(0, 1).handle(), "label=***&plan=paid", end);
        set(Kind.NETWORK_BAN, "192.0.2.0/24", "until=" + end, end);
        set(Kind.SWITCHES, Switches.ID, "mode=off", end);

        clock.advance(Duration.ofSeconds(1));
        assertThat(readAnew(Kind.RULE, "api")).containsEntry("limit", "1/h");
        set(Kind.RULE, "search", "cost=2&name=search", Layers.FOR_EVER);
        assertThat(hash.keySet())
                .filteredOn(field -> !field.startsWith("history:"))
                .containsExactly("rule:api", "rule:search");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            cost=2&limit=5/s&name=api | cost=2&limit=5/s, 9/month&name=api&status=503
            limit=7/s&name=api        | limit=7/s&name=api&status=503
            cost=2&name=api           | cost=2&name=api
                                      |
            """)
    void whatTheFirstReleaseDidToAnEntryOfTheSecondCounts(String written, String inForce) {
        storeAsTheSecondRelease();

        hash.compute("rule:api", (field, old) -> written);

        assertThat(readAnew(Kind.RULE, "api")).isEqualTo(inForce == null ? Map.of() : Layers.pairs(inForce));
    }

    @Test
    void historyKeepsTheLastHundredInAHundredFields() {
        for (int cost = 1; cost <= 130; cost++) {
            set(Kind.RULE, "api", "cost=" + cost + "&name=api", Layers.FOR_EVER);
        }

        Node other = Node.on(store, clock);
        other.editor().refresh();

        assertThat(hash).hasSize(101);
        assertThat(other.editor().history())
                .allMatch(edit -> edit.by().equals("olga"))
                .extracting(edit -> edit.after().values().get("cost"))
                .hasSize(100)
                .startsWith("130")
                .endsWith("31");
    }

    @Test
    void deletingAMisspeltBlockLeavesTheBlocksOwnBan() {
        set(Kind.NETWORK_BAN, "192.0.2.0/24", "until=" + Node.FAR_FUTURE, Node.FAR_FUTURE);
        hash.put("network-ban:192.0.2.5/24", "until=" + Node.FAR_FUTURE);
        node.editor().refresh();
        assertThat(node.policy().problems()).containsOnlyKeys("network-ban:192.0.2.5/24");

        hash.remove("network-ban:192.0.2.5/24");
        node.editor().refresh();

        assertThat(node.policy().get().networkBans().all()).hasSize(1);
    }

    private void set(Kind kind, String id, String values, long endMillis) {
        node.editor()
                .edit(
                        kind,
                        id,
                        Edit.Action.SET,
                        old -> old.with(Layers.pairs(values), endMillis),
                        Submission.by("olga"));
    }

    private Map<String, String> readAnew(Kind kind, String id) {
        Node other = Node.on(store, clock);
        other.editor().refresh();
        assertThat(other.policy().problems()).isEmpty();
        return other.policy().layers(kind, id).values();
    }

    private void storeAsTheSecondRelease() {
        hash.put("rule:api", "limit=5%2Fs&name=api");
        hash.put("full-rule:api", "basic=limit%3D5%252Fs%26name%3Dapi&limit=5%2Fs%2C+9%2Fmonth&name=api&status=503");
    }
}
