package dev.ratelimit.internal.http;

import java.util.List;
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

    /** An endpoint's path stands for everything below it too. A health group's additional path stands for itself. */
    public static ActuatorPaths of(Stream<String> health, Stream<String> groups, Stream<String> controls) {
        PathPatternParser parser = PathPatternParser.defaultInstance;
        return new ActuatorPaths(
                Stream.concat(health.map(path -> path + "/**"), groups)
                        .map(parser::parse)
                        .toList(),
                controls.map(path -> parser.parse(path + "/**")).toList());
    }

    boolean isProbe(PathContainer path) {
        return anyMatches(probes, path);
    }

    public boolean isControl(PathContainer path) {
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
