package dev.ratelimit.internal.overload;

import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Tells a request's route before the framework has, from the patterns that earlier requests turned out to have. Callers
 * cannot add to those, and there are at most {@link #MOST_ROUTES}. The rest share one route.
 */
final class RouteTable {

    static final int MOST_ROUTES = 1000;

    private static final int MOST_GUESSED_SEGMENTS = 3;
    private static final Set<String> METHODS =
            Set.of("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "QUERY");
    private static final String ANY = "*";
    private static final String REST = "**";

    private final Route other = new Route("other routes");
    private final Map<String, Node> byMethod = new HashMap<>();
    private int size;

    private static final class Node {
        final Map<String, Node> next = new HashMap<>();

        @Nullable
        Route route;
    }

    Route find(String method, String path) {
        Node found = find(byMethod.get(method), path, 0);
        return found == null || found.route == null ? other : found.route;
    }

    /** The route of a request that has been served. Without a pattern, segments that have digits are taken for ids. */
    Route learn(Route found, String method, String path, @Nullable String pattern) {
        if (size >= MOST_ROUTES
                || !METHODS.contains(method)
                || (pattern == null ? !found.equals(other) : isNamed(found, method, pattern))) {
            return found;
        }
        Node node = byMethod.computeIfAbsent(method, any -> new Node());
        String shape = pattern != null ? pattern : guess(path);
        for (String segment : shape.substring(Math.min(1, shape.length())).split("/", -1)) {
            String key = segment.equals(REST) || segment.startsWith("{*")
                    ? REST
                    : segment.contains("{") || segment.contains(ANY) ? ANY : segment;
            node = node.next.computeIfAbsent(key, any -> new Node());
        }
        if (node.route == null) {
            node.route = new Route(method + " " + shape);
            size++;
        }
        return node.route;
    }

    private static boolean isNamed(Route route, String method, String pattern) {
        return route.name.length() == method.length() + 1 + pattern.length() && route.name.endsWith(pattern);
    }

    /** {@code slash} is where the next segment's slash is, or the end of the path. */
    private static @Nullable Node find(@Nullable Node node, String path, int slash) {
        if (node == null || (slash >= path.length() && node.route != null)) {
            return node;
        }
        Node found = null;
        if (slash < path.length()) {
            int next = path.indexOf('/', slash + 1);
            int end = next < 0 ? path.length() : next;
            found = find(node.next.get(path.substring(slash + 1, end)), path, end);
            found = found != null ? found : find(node.next.get(ANY), path, end);
        }
        return found != null ? found : node.next.get(REST);
    }

    /** The name reaches logs, so it keeps only segments that are plain words. */
    private static String guess(String path) {
        StringBuilder shape = new StringBuilder();
        String[] segments = path.split("/", MOST_GUESSED_SEGMENTS + 2);
        for (int i = 1; i < segments.length; i++) {
            boolean word = segments[i].matches("[a-z_.-]{0,24}|v\\d");
            shape.append('/').append(i > MOST_GUESSED_SEGMENTS ? REST : word ? segments[i] : ANY);
        }
        return shape.toString();
    }
}
