package dev.ratelimit.internal.servlet;

import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.springframework.http.server.PathContainer;
import org.springframework.web.util.pattern.PathPattern;
import org.springframework.web.util.pattern.PathPatternParser;

/**
 * The actuator routes that get special treatment.
 *
 * @param probes health probes, which pass uncounted when they carry no credentials
 * @param controls this starter's endpoints, which no live change may close to an operator
 */
public record ActuatorPaths(List<PathPattern> probes, List<PathPattern> controls) {

    public static final ActuatorPaths NONE = new ActuatorPaths(List.of(), List.of());

    /** Each path stands for everything below it too. */
    public static ActuatorPaths of(Stream<String> probes, Stream<String> controls) {
        Function<String, PathPattern> tree = path -> PathPatternParser.defaultInstance.parse(path + "/**");
        return new ActuatorPaths(probes.map(tree).toList(), controls.map(tree).toList());
    }

    boolean isProbe(PathContainer path) {
        return anyMatches(probes, path);
    }

    boolean isControl(PathContainer path) {
        return anyMatches(controls, path);
    }

    private static boolean anyMatches(List<PathPattern> patterns, PathContainer path) {
        for (PathPattern pattern : patterns) {
            if (pattern.matches(path)) {
                return true;
            }
        }
        return false;
    }
}
