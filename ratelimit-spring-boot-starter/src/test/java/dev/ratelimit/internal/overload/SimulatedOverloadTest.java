package dev.ratelimit.internal.overload;

import static dev.ratelimit.internal.overload.Simulation.VIRTUAL;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.overload.Simulation.Flow;
import dev.ratelimit.internal.overload.Simulation.Shape;
import dev.ratelimit.internal.overload.Simulation.Uses;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Seeded, so every run is the same. Loads are shares of capacity, and trouble begins at 10 s. */
class SimulatedOverloadTest {

    private static final int PAID = 0;
    private static final int FREE = 1;
    private static final Server POOL = new Server(Uses.POOL, 10, 0.05, 200, Shape.CONSTANT);

    record Server(Uses bottleneck, int slots, double seconds, int threads, Shape shape) {

        double capacity() {
            return slots / seconds;
        }

        Simulation start() {
            Simulation simulation = new Simulation(1, threads);
            simulation.slots = slots;
            simulation.shape = shape;
            return simulation;
        }

        Flow flow(String name, int rank, int callers, DoubleUnaryOperator load) {
            return new Flow(
                    name,
                    "/work",
                    bottleneck,
                    seconds,
                    rank,
                    among(name, callers),
                    at -> load.applyAsDouble(at) * capacity());
        }
    }

    static Stream<Server> pools() {
        return Stream.of(Shape.values())
                .flatMap(shape -> Stream.of(
                        new Server(Uses.POOL, 10, 0.05, 200, shape), new Server(Uses.POOL, 16, 0.06, VIRTUAL, shape)));
    }

    /** Where threads are the bottleneck, or processors under threads that are never preempted, the queue is the server's. */
    static Stream<Server> servers() {
        return Stream.concat(
                pools(),
                Stream.of(Shape.CONSTANT, Shape.EXPONENTIAL, Shape.LOG_NORMAL)
                        .flatMap(shape -> Stream.of(
                                new Server(Uses.PROCESSORS, 2, 0.01, 200, shape),
                                new Server(Uses.NOTHING, 20, 0.1, 20, shape),
                                new Server(Uses.NOTHING, 2, 0.01, 2, shape))));
    }

    @ParameterizedTest
    @MethodSource("servers")
    void aHealthyServerShedsNothing(Server server) {
        Simulation run = server.start().add(server.flow("free", FREE, 100, at -> at > 20 && at < 20.25 ? 2 : 0.7));
        if (server.bottleneck != Uses.NOTHING) {
            Stream.of(0.001, 0.02, 1.0).forEach(seconds -> run.add(other(seconds, at -> 20)));
            run.burst(30, 500, other(0.02, at -> 0));
        }
        run.add(new Flow("poll", "/poll", Uses.ASYNC, 20, FREE, among("poll", 50), at -> 5));
        run.pause(0.01, 1);
        run.slowness = 3;
        run.at(0.7, () -> run.slowness = 1);
        run.pause(12, 0.3);
        run.pause(26, 0.3);

        assertThat(run.run(35).shed(0, 40)).isZero();
    }

    @ParameterizedTest
    @MethodSource("pools")
    void aSlowerDependencyWithNoQueueIsNoOverload(Server server) {
        Simulation run = server.start().add(server.flow("free", FREE, 100, at -> 0.7));
        run.slots = Integer.MAX_VALUE;
        run.at(10, () -> run.slowness = 4);

        assertThat(run.run(30).served("free", 10, 30)).isGreaterThan(0.97);
        assertThat(run.shed(20, 30)).isZero();
    }

    @Test
    void anExperimentFindsThatFarSlowerWorkIsNoQueueEither() {
        Simulation run = POOL.start().add(POOL.flow("free", FREE, 100, at -> 0.7));
        run.slots = Integer.MAX_VALUE;
        run.at(10, () -> run.slowness = 10);

        assertThat(run.run(30).served("free", 16, 30)).isOne();
    }

    @ParameterizedTest
    @MethodSource("servers")
    void aFloodLeavesGoodputLatencyAndPayingCallersAndThenEnds(Server server) {
        for (int times : new int[] {2, 10}) {
            Simulation run = server.start()
                    .add(server.flow("paid", PAID, 20, at -> 0.5))
                    .add(server.flow("free", FREE, 200, at -> at < 10 || at > 22 ? 0.2 : times - 0.5))
                    .run(27);

            assertThat(run.goodput(13, 22)).isGreaterThan(0.9 * server.capacity());
            assertThat(run.p99(15, 22)).isLessThan(4 * run.p99(2, 10));
            assertThat(run.served("paid", 10, 15)).isGreaterThan(0.95);
            assertThat(run.served("paid", 15, 22)).isGreaterThan(0.995);
            assertThat(run.longestProbe).isLessThan(1);
            assertThat(run.shed(25, 27)).isZero();
        }
    }

    @ParameterizedTest
    @MethodSource("servers")
    void aCallerWhoSendsTheMostGoesLast(Server server) {
        Simulation run = server.start()
                .add(server.flow("light", FREE, 99, at -> 0.5))
                .add(server.flow("heavy", FREE, 1, at -> at < 10 ? 0.01 : 3));

        assertThat(run.run(20).served("light", 10, 20)).isGreaterThan(0.99);
    }

    @Test
    void soDoesOneWhoseRequestsCostTheMostOnAnyRoute() {
        for (String path : new String[] {"/report", "/work"}) {
            Simulation run = POOL.start()
                    .add(POOL.flow("light", FREE, 99, at -> 0.5))
                    .add(new Flow("heavy", path, Uses.POOL, 0.5, FREE, among("heavy", 1), at -> at < 10 ? 1 : 40));

            assertThat(run.run(30).served("light", 14, 30)).as(path).isGreaterThan(0.99);
        }
    }

    @ParameterizedTest
    @MethodSource("pools")
    void aPoolThatShrinksIsStillUsedInFull(Server server) {
        Simulation run = server.start()
                .add(server.flow("paid", PAID, 20, at -> 0.125))
                .add(server.flow("free", FREE, 200, at -> 0.575));
        int left = server.slots / 4;
        run.at(10, () -> run.slots = left);

        assertThat(run.run(30).goodput(10, 30)).isGreaterThan(0.85 * left / server.seconds);
        assertThat(run.served("paid", 10, 30)).isGreaterThan(0.97);
    }

    @ParameterizedTest
    @MethodSource("pools")
    void routesThatDoNotUseThePoolAreLeftAloneEvenAsTheyGetBusier(Server server) {
        Simulation run = server.start()
                .add(server.flow("free", FREE, 200, at -> at < 10 ? 0.7 : 3))
                .add(other(0.002, at -> at < 10 ? 20 : 60))
                .add(other(0.1, at -> at < 10 ? 20 : 60));

        assertThat(run.run(20).served("other", 10, 20)).isGreaterThan(0.99);
    }

    @ParameterizedTest
    @MethodSource("servers")
    void aServerThatStartsInAFloodFindsItsCapacity(Server server) {
        Simulation run = server.start().add(server.flow("free", FREE, 200, at -> 3));
        run.pause(0.02, 1);

        assertThat(run.run(20).goodput(10, 20)).isGreaterThan(0.9 * server.capacity());
    }

    @Test
    void tenMinutesOfCallersWhoRetryCauseNoDrift() {
        Simulation run = POOL.start().add(POOL.flow("free", FREE, 200, at -> at < 10 || at > 610 ? 0.7 : 1.5));
        run.shape = Shape.LOG_NORMAL;
        run.retries = true;

        assertThat(run.run(625).goodput(550, 610)).isGreaterThan(0.9 * POOL.capacity());
        assertThat(run.p99(550, 610)).isLessThan(1.25 * run.p99(20, 80));
        assertThat(run.shed(618, 625)).isZero();
    }

    @Test
    void requestsThatNeverEndDoNotKeepTheRouteClosed() {
        Simulation run = POOL.start().add(POOL.flow("free", FREE, 100, at -> 0.7));
        run.slots = Integer.MAX_VALUE;
        run.at(10, () -> run.slowness = 1e6);
        run.at(30, () -> run.slowness = 1);

        assertThat(run.run(50).served("free", 42, 50)).isOne();
        assertThat(run.longestProbe).isLessThan(1);
    }

    @Test
    void longPollsThatGoQuietAreNotShed() {
        Simulation run =
                POOL.start().add(new Flow("poll", "/poll", Uses.ASYNC, 0.05, FREE, among("poll", 50), at -> 40));
        run.shape = Shape.EXPONENTIAL;
        run.at(10, () -> run.slowness = 400);

        assertThat(run.run(60).shed(0, 60)).isZero();
    }

    @Test
    void requestsThatHoldNoThreadAreShedLikeAnyOther() {
        Simulation run = new Server(Uses.POOL, 10, 0.05, VIRTUAL, Shape.EXPONENTIAL)
                .start()
                .add(POOL.flow("paid", PAID, 20, at -> 0.5))
                .add(POOL.flow("free", FREE, 200, at -> at < 10 ? 0.2 : 2.5));
        run.allAsync = true;

        assertThat(run.run(20).served("paid", 10, 20)).isGreaterThan(0.99);
    }

    @Test
    void aQuickRouteThatIsLateForAMomentIsSoonLeftAloneAgain() {
        Simulation run = POOL.start()
                .add(POOL.flow("free", FREE, 200, at -> at < 10 ? 0.7 : 3))
                .add(other(0.002, at -> 50));
        run.burst(12, 15, new Flow("hiccup", "/other-0.002", Uses.NOTHING, 0.1, FREE, among("free", 200), at -> 0));

        assertThat(run.run(20).served("other", 14, 20)).isOne();
    }

    @Test
    void aShadowReportsTheFloodAndHoldsNothing() {
        Simulation run = POOL.start().add(POOL.flow("free", FREE, 200, at -> at < 10 ? 0.7 : 3));
        run.shadow = true;
        run.at(10, () -> assertThat(run.wouldShed).isZero());

        assertThat(run.run(15).shed(0, 20)).isZero();
        assertThat(run.wouldShed).isGreaterThan(100);
    }

    private static Flow other(double seconds, DoubleUnaryOperator rate) {
        return new Flow("other", "/other-" + seconds, Uses.NOTHING, seconds, FREE, among("free", 200), rate);
    }

    private static Function<Random, Object> among(String name, int callers) {
        return random -> name + random.nextInt(callers);
    }
}
