package dev.ratelimit.internal.live;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.junit.jupiter.api.Test;

class LivePolicyTest {

    private static final Digest ANN = new Digest(0, 1);
    private static final Digest BOB = new Digest(0, 2);
    private static final long END = Node.FAR_FUTURE;

    private final Node node = Node.on(OverrideStore.NONE);

    @Test
    void hasNoBansOnceTheLastHasEndedOrIsLifted() {
        node.ban(ANN, END, null);
        node.ban(BOB, END + 10, null);

        assertThat(node.policy().get().hasBans(at(END + 9))).isTrue();
        assertThat(node.policy().get().hasBans(at(END + 10))).isFalse();
        node.lift(BOB);
        assertThat(node.policy().get().hasBans(at(END - 1))).isTrue();
        assertThat(node.policy().get().hasBans(at(END))).isFalse();
    }

    @Test
    void nameStaysBannedUntilEverySpellingIsLifted() {
        Digest folded = new Digest(0, 3);
        node.set(Kind.RULE, "api", Map.of("name", "api", "key", "param:u"));
        Rule login = node.policy().get().rules().rule("api");
        node.ban(ANN, END + 10, folded);
        node.ban(BOB, END + 20, folded);

        assertThat(node.policy().get().bannedMillis(folded, login, null, at(END)))
                .isEqualTo(20);
        node.lift(BOB);
        assertThat(node.policy().get().bannedMillis(folded, login, null, at(END)))
                .isEqualTo(10);
        node.lift(ANN);
        assertThat(node.policy().get().foldedBans()).isEmpty();
    }

    @Test
    void editAfterAHundredResetsIsTheLatestInTheHistory() {
        for (int i = 0; i < 100; i++) {
            node.editor().noteReset(BOB, "***", "api", "olga");
        }

        node.ban(ANN, END, null);

        assertThat(node.editor().history()).hasSize(100);
        assertThat(node.editor().history().get(0).action()).isEqualTo(Edit.Action.SET);
    }

    @Test
    void configuringDoesNotWaitForTheStore() {
        CompletableFuture<Void> called = new CompletableFuture<>();
        CompletableFuture<Void> answer = new CompletableFuture<>();
        Node stuck = Node.on(new OverrideStore() {
            @Override
            public Update read(String knownVersion) {
                called.complete(null);
                answer.join();
                return NONE.read(knownVersion);
            }

            @Override
            public Optional<String> write(String knownVersion, Map<String, String> texts) {
                return NONE.write(knownVersion, texts);
            }
        });
        Executor ownThread = task -> new Thread(task).start();
        CompletableFuture<Void> edit = CompletableFuture.runAsync(() -> stuck.ban(ANN, END, null), ownThread);
        called.join();
        RuleSet other = node.policy().configured();

        try {
            assertThat(CompletableFuture.runAsync(() -> stuck.policy().configure(other), ownThread))
                    .succeedsWithin(Duration.ofSeconds(20));
        } finally {
            answer.complete(null);
        }

        edit.join();
        assertThat(stuck.policy().get().rules()).isSameAs(other);
        assertThat(stuck.policy().get().bans()).containsOnlyKeys(ANN);
    }

    private static Clock at(long millis) {
        return Clock.fixed(Instant.ofEpochMilli(millis), ZoneOffset.UTC);
    }
}
