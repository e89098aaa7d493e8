package dev.ratelimit.internal.engine;

import dev.ratelimit.internal.key.Key;
import java.util.List;
import java.util.Map;

/**
 * Where a call came from. What does not apply, as outside a request, is empty.
 *
 * @param callers the caller's id and address, as far as they are known
 * @param method the HTTP method as the caller sent it
 * @param rulePatterns the configured pattern by which the request met each path rule, by the rule's name
 * @param handlerPattern the pattern of the request's handler
 */
public record Origin(List<Key> callers, String method, Map<String, String> rulePatterns, String handlerPattern) {

    public static final Origin UNKNOWN = of(List.of());

    public static Origin of(List<Key> callers) {
        return new Origin(callers, "", Map.of(), "");
    }

    /** A pattern, and never the request's own path. */
    public String route(String rule) {
        return rulePatterns.getOrDefault(rule, handlerPattern);
    }
}
