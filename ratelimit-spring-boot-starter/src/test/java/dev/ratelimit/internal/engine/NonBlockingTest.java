package dev.ratelimit.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.caller.Customers;
import dev.ratelimit.internal.caller.NamedClient;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.memory.MemoryStore;
import dev.ratelimit.internal.support.Waiter;
import dev.ratelimit.testing.MutableClock;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.Test;
import org.springframework.mock.env.MockEnvironment;

/** Under a waiter that holds no thread, every step returns at once, and goes on where the adapter says. */
class NonBlockingTest {
    private final MutableClock clock = new MutableClock();
    private final MemoryStore memory = new MemoryStore(100, clock);
    private final Queue<Runnable> replies = new ArrayDeque<>();
    private final Queue<Runnable> adapter = new ConcurrentLinkedQueue<>();
    private final CompletableFuture<Customers.Found> lookup = new CompletableFuture<>();
    private final CompletableFuture<Void> callerLeaves = new CompletableFuture<>();
    private final WaitingRoom room = new WaitingRoom(10);
    private final Settings settings = Settings.read(new MockEnvironment()
            .withProperty("ratelimit.rules.api.path", "/**")
            .withProperty("ratelimit.rules.api.limit", "1/h burst 1, 5 concurrent")
            .withProperty("ratelimit.rules.api.max-wait", "1h"));
    private final RuleSet rules = settings.rules()
            .compiler(List.of())
            .compile(settings.rules().plans(), settings.rules().specs());
    private final Engine engine = new Engine(true, new Distant(), room, Pauses.NONE, List.of(), Runnable::run, clock);

    private record Met(Rule rule, String patternText) implements Request.Match {
        @Override
        public String variable(String name) {
            return null;
        }
    }

    @Test
    void lookupAndStoreAreAwaitedWithNoThread() {
        Request request = request();

        CompletableFuture<?> admitted = request.afterSignIn();
        drain();
        assertThat(admitted).isNotDone();
        lookup.complete(Customers.Found.NOBODY);
        assertThat(replies).as("nothing runs on the lookup's thread").isEmpty();
        adapter.remove().run();
        replies.remove().run();
        assertThat(admitted).as("nor on the store's").isNotDone();
        drain();

        assertThat(admitted).isCompleted();
        assertThat(request.admission().decision().allowed()).isTrue();
    }

    @Test
    void callerWhoLeavesWhileWaitingGivesBackTheirPlaceTurnAndPermit() {
        lookup.complete(Customers.Found.NOBODY);
        request().afterSignIn();
        drain();
        Request second = request();
        CompletableFuture<?> waiting = second.afterSignIn();
        drain();
        assertThat(waiting).isNotDone();
        assertThat(room.waiting()).isOne();

        callerLeaves.complete(null);
        drain();

        assertThat(second.admission().refusal()).isNotNull();
        assertThat(room.waiting()).isZero();
        assertThat(rules.rule("api").limits(null).buckets().stream()
                        .map(spec -> memory.run(
                                        Operation.PEEK,
                                        List.of(new Charge(
                                                Key.of(KeyValue.id("ann")).digest(), spec, 0)))
                                .get(0)
                                .balance()))
                .containsExactly(0L, 4L);
    }

    private Request request() {
        Callers callers = new Callers(settings.client().clients(), (id, account, address) -> lookup);
        Rule rule = rules.rule("api");
        Call call = new Call(callers, Policy.of(rules), new NamedClient(callers, Client.of("ann"), rule));
        Request.Route route = new Request.Route("/", "GET", List.of(new Met(rule, "/**")));
        return new Request(
                engine,
                new Stages(true, false, callers.options()),
                call,
                route,
                false,
                Waiter.resumingOn(adapter::add, callerLeaves));
    }

    private void drain() {
        while (!replies.isEmpty() || !adapter.isEmpty()) {
            (replies.isEmpty() ? adapter : replies).remove().run();
        }
    }

    private final class Distant implements Buckets {
        @Override
        public CompletableFuture<List<Reading>> apply(
                Operation operation, List<Charge> charges, StoreDeadline deadline) {
            return CompletableFuture.supplyAsync(() -> memory.run(operation, charges), replies::add);
        }

        @Override
        public void clear() {
            memory.clear();
        }
    }
}
