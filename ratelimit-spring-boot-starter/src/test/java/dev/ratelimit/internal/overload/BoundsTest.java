package dev.ratelimit.internal.overload;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

/** What callers cannot make grow: routes, callers, the queue and the log. */
class BoundsTest {

    private static final Standing FREE = new Standing(1, "free", "free", "an***", "ann", "ann");

    private long nanos;
    private final Monitor monitor = new Monitor(() -> nanos, () -> false);
    private final Overload overload = monitor.overload();

    @Test
    void routesAreToldByTheirPatternsMostSpecificFirst() {
        RouteTable table = new RouteTable();
        Route other = table.find("GET", "/books/1");
        List.of("/books/{id}", "/books/new", "/files/{*rest}", "/").forEach(it -> table.learn(other, "GET", "", it));
        table.learn(other, "GET", "/v2/orders/42/lines/7", null);

        assertThat(List.of("/books/7", "/books/new", "/files/a/b", "/", "/v2/orders/9/x", "/books/7/x"))
                .map(path -> table.find("GET", path).name)
                .containsExactly(
                        "GET /books/{id}",
                        "GET /books/new",
                        "GET /files/{*rest}",
                        "GET /",
                        "GET /v2/orders/*/**",
                        other.name);
        assertThat(table.find("POST", "/books/7")).isSameAs(other);
    }

    @Test
    void routesPastTheMostShareOne() {
        RouteTable table = new RouteTable();
        Route other = table.find("GET", "/");

        assertThat(IntStream.range(0, 3 * RouteTable.MOST_ROUTES)
                        .mapToObj(i -> table.learn(other, "GET", "/" + i, "/" + i))
                        .distinct())
                .hasSize(RouteTable.MOST_ROUTES + 1);
    }

    @Test
    void inventedIdsStartWhereTheirAddressStandsAndOldCallersAreForgotten() {
        Crowd crowd = new Crowd();
        crowd.charge(FREE, 1, 0);
        for (int i = 0; i < Crowd.MOST_CALLERS; i++) {
            crowd.charge(new Standing(1, "free", "free", "", i, "address"), 1, 0);
        }

        assertThat(crowd.usage(new Standing(1, "free", "free", "", "new", "address"), 0))
                .isEqualTo(Crowd.MOST_CALLERS);
        assertThat(crowd.usage(FREE, 0)).isZero();
    }

    @Test
    void theQueueIsBoundedAndACancelledTurnLeavesIt() {
        hang();
        List<CompletableFuture<Boolean>> turns = new ArrayList<>();
        for (int i = 0; i < WaitQueue.MOST_WAITING + 5; i++) {
            turns.add(overload.turn(overload.arrive("GET", "/work"), FREE));
        }
        assertThat(turns).filteredOn(CompletableFuture::isDone).hasSize(5).allMatch(turn -> !turn.join());

        turns.forEach(turn -> turn.cancel(false));

        assertThat(monitor.waiting()).isZero();
    }

    @Test
    @ExtendWith(OutputCaptureExtension.class)
    void oneLineSaysWhyAndOneWhom(CapturedOutput log) {
        hang();
        for (int i = 0; i < 100; i++) {
            assertThat(overload.turn(overload.arrive("GET", "/work"), FREE)).isNotNull();
        }
        pass(1500);
        assertThat(monitor.isShedding()).isTrue();
        assertThat(monitor.report()).contains("100 free; most from an***. When it began, GET /work took");

        pass(6000);

        assertThat(monitor.report()).isEmpty();
        assertThat(log.getAll())
                .containsOnlyOnce("has begun to shed requests")
                .containsOnlyOnce("Requests shed: 100 free; most from an***.");
    }

    private void hang() {
        for (int i = 0; i < 600; i++) {
            Ticket ticket = overload.arrive("GET", "/work");
            pass(10);
            overload.end(ticket, true, "/work");
        }
        IntStream.range(0, 30).forEach(i -> overload.arrive("GET", "/work"));
        pass(100);
        assertThat(Objects.requireNonNull(overload.evidence()).routes()).containsExactly("GET /work");
    }

    private void pass(long millis) {
        for (long passed = 0; passed < millis; passed += Overload.TICK_MILLIS) {
            nanos += Overload.TICK_MILLIS * 1_000_000;
            monitor.tick();
        }
    }
}
