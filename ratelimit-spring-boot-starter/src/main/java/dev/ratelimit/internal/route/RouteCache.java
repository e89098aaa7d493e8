package dev.ratelimit.internal.route;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.internal.model.RuleSet;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.util.pattern.PathPatternParser;

/** Builds the routes of each rule set once, however many requests ask at a time, and keeps them while it is in use. */
public final class RouteCache {

    // Weak keys are compared by identity, which suits rule sets: they are large, and are swapped whole.
    private final Cache<RuleSet, Routes> built =
            Caffeine.newBuilder().weakKeys().executor(Runnable::run).build();
    private final Supplier<PathPatternParser> parser;
    private final Routes.Waiver waiver;

    // Nearly every request asks for the rule set that the one before it did.
    private volatile @Nullable Latest latest;

    private record Latest(RuleSet rules, Routes routes) {}

    public RouteCache(Supplier<PathPatternParser> parser, Routes.Waiver waiver) {
        this.parser = SingletonSupplier.of(parser);
        this.waiver = waiver;
    }

    public PathPatternParser parser() {
        return parser.get();
    }

    @SuppressWarnings("ReferenceEquality") // As in the cache.
    public Routes of(RuleSet rules) {
        Latest last = latest;
        if (last == null || last.rules() != rules) {
            last = new Latest(rules, prepare(rules));
            latest = last;
        }
        return last.routes();
    }

    /** Builds them ahead of the first request that asks. */
    public Routes prepare(RuleSet rules) {
        // Outside the cache's lock, since finding the parser may make a bean.
        PathPatternParser patterns = parser.get();
        return built.get(rules, absent -> new Routes(rules, patterns, waiver));
    }
}
