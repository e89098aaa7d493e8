package dev.ratelimit.internal.route;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.app.Parallel;
import dev.ratelimit.internal.model.RuleSet;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.springframework.http.server.PathContainer;
import org.springframework.web.util.pattern.PathPattern;
import org.springframework.web.util.pattern.PathPatternParser;

class RouteCacheTest {

    private final AtomicInteger parsed = new AtomicInteger();
    private final RouteCache cache = new RouteCache(
            () -> new PathPatternParser() {
                @Override
                public PathPattern parse(String pattern) {
                    parsed.incrementAndGet();
                    return super.parse(pattern);
                }
            },
            Routes.Waiver.NONE);

    /** During a live change, some requests hold the old rules and some the new. */
    @Test
    void eachRuleSetIsParsedOnceHoweverManyRequestsAsk() {
        List<RuleSet> oldAndNew = List.of(rules(500), rules(500));

        Parallel.run(100, 16, i -> cache.of(oldAndNew.get(i % 2)));

        assertThat(parsed).hasValue(1000);
    }

    @Test
    void noRequestParsesRulesThatWerePrepared() {
        RuleSet next = rules(3);
        cache.prepare(next);
        parsed.set(0);

        assertThat(cache.of(next).match(PathContainer.parsePath("/r2/7"), "GET"))
                .hasSize(1);
        assertThat(parsed).hasValue(0);
    }

    @Test
    void routesOfRulesThatNobodyHoldsAreDropped() {
        WeakReference<Routes> first = new WeakReference<>(cache.of(rules(1)));

        await().until(() -> {
            cache.of(rules(1));
            System.gc();
            return first.refersTo(null);
        });
    }

    private static RuleSet rules(int count) {
        return RoutesTest.rules(IntStream.range(0, count)
                .mapToObj(i -> new String[] {"/r" + i + "/{id}", null})
                .toList());
    }
}
