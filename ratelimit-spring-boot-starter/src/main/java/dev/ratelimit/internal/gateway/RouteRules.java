package dev.ratelimit.internal.gateway;

import dev.ratelimit.internal.engine.Request;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.support.SparseLog;
import dev.ratelimit.internal.text.Setting;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The rules that one filter of a route names. */
record RouteRules(List<String> names) {

    static final String FILTER = "RateLimited";

    private static final SparseLog LOG = new SparseLog(RouteRules.class);

    /** The names in a filter's definition. It has none unless it is ours. */
    static Stream<Setting> namedBy(@Nullable String route, @Nullable String filter, Map<String, String> arguments) {
        if (!FILTER.equalsIgnoreCase(filter)) {
            return Stream.empty();
        }
        Setting all = new Setting(
                "The filter " + FILTER + (route == null ? "" : " of the route '" + route + "'"),
                Setting.Layer.PROPERTIES,
                List.copyOf(arguments.values()));
        return all.someItems().stream().map(name -> new Setting(all.where(), all.layer(), name));
    }

    /** What the request meets here. It is a stage like any other, so a refusal refunds the earlier ones, and no rule is charged twice. */
    Request.Route metBy(Request request, String route, Supplier<Map<String, ?>> variables) {
        List<Named> matches = new ArrayList<>(names.size());
        for (String name : request.isExempt() ? List.<String>of() : names) {
            Rule rule = request.call().policy().rules().rule(name);
            if (rule != null) {
                matches.add(new Named(rule, route, variables));
            } else {
                // Start-up has checked the routes in the properties, but others may come and go at any time.
                LOG.once(
                        name,
                        "The route '{}' names the rate limit rule '{}', which does not exist, so that limits nothing.",
                        Setting.printable(route),
                        Setting.printable(name));
            }
        }
        return new Request.Route(request.route().path(), request.route().method(), matches);
    }

    /** The route's id stands in for a path's pattern, and its predicates have found the variables. */
    private record Named(Rule rule, String patternText, Supplier<Map<String, ?>> variables) implements Request.Match {
        @Override
        public @Nullable String variable(String name) {
            return variables.get().get(name) instanceof String value ? value : null;
        }
    }
}
