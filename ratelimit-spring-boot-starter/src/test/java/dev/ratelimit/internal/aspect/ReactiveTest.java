package dev.ratelimit.internal.aspect;

import static dev.ratelimit.internal.aspect.Contexts.PLENTY;
import static dev.ratelimit.internal.aspect.Contexts.passes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Decision;
import dev.ratelimit.DecisionListener;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.app.Parallel;
import dev.ratelimit.internal.engine.WaitingRoom;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.security.authentication.TestingAuthenticationToken;
import org.springframework.security.core.context.SecurityContextHolder;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

class ReactiveTest {

    private final List<Decision> heard = new CopyOnWriteArrayList<>();
    private WaitingRoom room;

    static class Remote {
        @RateLimited("remote")
        public <T> Mono<T> one(Supplier<Mono<T>> body) {
            return body.get();
        }

        @RateLimited("remote")
        public Flux<Integer> many() {
            return Flux.range(1, 5);
        }
    }

    @AfterEach
    void logOut() {
        SecurityContextHolder.clearContext();
    }

    @Test
    void eachSubscriptionIsChargedAndAssemblyIsFree() {
        run("count=all", remote -> {
            assertThat(passes(remote::many)).isEqualTo(PLENTY);
            Flux<Integer> flux = remote.many();

            assertThat(passes(flux::blockLast)).isEqualTo(2);
            assertThat(remote.many()
                            .onErrorReturn(RateLimitExceededException.class, -1)
                            .blockLast())
                    .isEqualTo(-1);
        });
    }

    @Test
    void refusedMethodDoesNotDoItsEagerWork() {
        run("count=all", remote -> {
            AtomicInteger work = new AtomicInteger();

            assertThat(passes(() ->
                            remote.one(() -> Mono.just(work.incrementAndGet())).block()))
                    .isEqualTo(2);
            assertThat(work).hasValue(2);
        });
    }

    @Test
    void eagerWorkOfCallsThatAreMadeBeforeAnySubscribesStaysWithinTheLimit() {
        run("count=all", remote -> {
            AtomicInteger work = new AtomicInteger();
            List<Mono<Integer>> calls = Parallel.run(10, 10, i -> remote.one(() -> Mono.just(work.incrementAndGet())));

            assertThat(Flux.fromIterable(calls).flatMap(Mono::onErrorComplete).toIterable())
                    .hasSize(2);
            assertThat(work).hasValue(2);
        });
    }

    @Test
    void countSeesSignalsAndExceptions() {
        run("count=failures", remote -> {
            assertThat(passes(() -> remote.one(() -> Mono.just(1)).block())).isEqualTo(PLENTY);
            assertThat(passes(() -> remote.many().blockFirst())).isEqualTo(PLENTY);

            remote.one(() -> Mono.error(new IllegalStateException()))
                    .onErrorComplete()
                    .block();
            assertThatThrownBy(() -> remote.one(() -> {
                                throw new IllegalStateException();
                            })
                            .block())
                    .isInstanceOf(IllegalStateException.class);

            assertThat(passes(() -> remote.many().blockLast())).isZero();
        });
    }

    @Test
    void cancellationBeforeAnyResultStaysChargedAndEndsOnce() {
        run("count=failures", remote -> {
            Disposable first = remote.one(Mono::never).subscribe();
            assertThat(heard).isEmpty();
            first.dispose();
            assertThat(heard).hasSize(1);

            remote.one(Mono::never).subscribe().dispose();
            assertThat(passes(() -> remote.many().blockLast())).isZero();
        });
    }

    @Test
    void callerIsWhoCalledAndNotWhoSubscribes() {
        run("key=principal", remote -> {
            logIn("ann");
            Flux<Integer> anns = remote.many().subscribeOn(Schedulers.parallel());
            Mono<String> name = remote.one(() -> Mono.just(
                    SecurityContextHolder.getContext().getAuthentication().getName()));
            logIn("bob");

            assertThat(name.block()).isEqualTo("ann");
            assertThat(passes(anns::blockLast)).isEqualTo(1);
            assertThat(passes(() -> remote.many().blockLast())).isEqualTo(2);
        });
    }

    @Test
    void waitForATurnLeavesTheEventLoopFree() {
        run("max-wait=1m", remote -> {
            remote.many().blockLast();
            remote.many().blockLast();

            // The turn is 30 s away, so a subscription that waited for it would not return in time.
            Disposable waiting = onEventLoop(remote.many());

            await().until(() -> room.waiting() == 1);
            assertThat(waiting.isDisposed()).isFalse();
            waiting.dispose();
        });
    }

    @Test
    void subscriberThatCancelsWhileItWaitsGivesUpItsTurn() {
        run("max-wait=1m,limit=1/50s", remote -> {
            remote.many().blockLast();
            Disposable waiting = onEventLoop(remote.one(Mono::never).flux());
            await().pollInterval(Duration.ofMillis(5)).until(() -> room.waiting() == 1);

            waiting.dispose();

            await().until(() -> heard.size() == 2);
            Disposable next = onEventLoop(remote.many());
            await().pollInterval(Duration.ofMillis(5)).until(() -> room.waiting() == 1);
            next.dispose();
        });
    }

    private static Disposable onEventLoop(Flux<?> flux) {
        return Mono.fromSupplier(flux::subscribe)
                .subscribeOn(Schedulers.single())
                .block(Duration.ofSeconds(20));
    }

    private static void logIn(String name) {
        SecurityContextHolder.getContext().setAuthentication(new TestingAuthenticationToken(name, "", "USER"));
    }

    private void run(String settings, Consumer<Remote> test) {
        Contexts.with(Remote.class)
                .withBean(DecisionListener.class, () -> heard::add)
                .withPropertyValues(Stream.of(("limit=2/min," + settings).split(","))
                        .map(setting -> "ratelimit.rules.remote." + setting)
                        .toArray(String[]::new))
                .run(context -> {
                    room = context.getBean(WaitingRoom.class);
                    test.accept(context.getBean(Remote.class));
                });
    }
}
