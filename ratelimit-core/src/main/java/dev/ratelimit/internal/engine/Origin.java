package dev.ratelimit.internal.engine;

import dev.ratelimit.internal.caller.Call.KnownKeys;
import java.util.Map;

/**
 * Where a call came from. What does not apply, as outside a request, is empty.
 * @param method the HTTP method as the caller sent it
 * @param rulePatterns the configured pattern by which the request met each path rule, by the rule's name
 * @param handlerPattern the pattern of the request's handler
 */
public record Origin(KnownKeys caller, String method, Map<String, String> rulePatterns, String handlerPattern) {

    public static final Origin UNKNOWN = of(KnownKeys.NONE);

    public static Origin of(KnownKeys caller) {
        return new Origin(caller, "", Map.of(), "");
    }

    /** A pattern, and never the request's own path. */
    public String route(String rule) {
        return rulePatterns.getOrDefault(rule, handlerPattern);
    }
}
