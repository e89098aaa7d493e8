package dev.ratelimit.internal.http;

import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.engine.Engine;
import dev.ratelimit.internal.engine.Stages;
import dev.ratelimit.internal.key.Networks;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.route.RouteCache;
import dev.ratelimit.internal.route.Routes;
import dev.ratelimit.internal.support.SparseLog;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.context.ApplicationContext;

/**
 * What every request is read and limited with, on either stack.
 *
 * @param resolver the application's bean that names the caller. It is looked up late, since filters are made before most beans may be
 */
public record Requests(
        Engine engine,
        LivePolicy policies,
        RouteCache routeCache,
        Stages stages,
        Callers callers,
        Identity identity,
        Addresses addresses,
        Networks exempt,
        Networks blocked,
        Spellings spellings,
        LimitHeaders headers,
        Supplier<ActuatorPaths> actuator,
        Supplier<?> resolver,
        ApplicationContext beans,
        SparseLog log,
        Set<List<Object>> seenParts)
        implements SmartInitializingSingleton {

    /** The path rules in force. */
    public Routes routes() {
        return routeCache.of(policies.get().rules());
    }

    /** So that no request waits for thousands of patterns to be parsed, at first or after a live change. */
    @Override
    public void afterSingletonsInstantiated() {
        // First outside the policy's lock, since finding the parser may make a bean.
        routeCache.parser();
        policies.prepareWith(routeCache::prepare);
    }
}
