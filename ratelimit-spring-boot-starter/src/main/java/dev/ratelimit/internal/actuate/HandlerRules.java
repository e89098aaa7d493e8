package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.aspect.Declarations;
import dev.ratelimit.internal.route.Routes;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.springframework.http.server.PathContainer;
import org.springframework.web.bind.annotation.RequestMethod;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.servlet.mvc.method.RequestMappingInfo;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerMapping;
import org.springframework.web.util.pattern.PathPattern;

/** Finds the annotations of the handler that a path and method lead to, without a request. */
final class HandlerRules {

    private final Supplier<Stream<RequestMappingHandlerMapping>> mappings;
    private final Declarations declarations;

    HandlerRules(Supplier<Stream<RequestMappingHandlerMapping>> mappings, Declarations declarations) {
        this.mappings = mappings;
        this.declarations = declarations;
    }

    /** Where handlers differ only in parameters, headers or media types, the rules of them all. */
    public Stream<String> ruleIds(PathContainer path, String method) {
        TreeMap<PathPattern, List<HandlerMethod>> bySpecificity = new TreeMap<>(PathPattern.SPECIFICITY_COMPARATOR);
        mappings.get()
                .forEach(mapping -> mapping.getHandlerMethods().forEach((info, handler) -> {
                    if (takes(info, method) && info.getPathPatternsCondition() != null) {
                        info.getPathPatternsCondition().getPatterns().stream()
                                .filter(pattern -> Routes.reaches(pattern, path))
                                .forEach(pattern -> bySpecificity
                                        .computeIfAbsent(pattern, first -> new ArrayList<>())
                                        .add(handler));
                    }
                }));
        return bySpecificity.values().stream()
                .limit(1)
                .flatMap(List::stream)
                .flatMap(handler -> declarations.ruleIds(handler.getMethod(), handler.getBeanType()));
    }

    private static boolean takes(RequestMappingInfo info, String method) {
        Set<RequestMethod> methods = info.getMethodsCondition().getMethods();
        return methods.isEmpty()
                || methods.contains(RequestMethod.resolve(method))
                || (method.equals("HEAD") && methods.contains(RequestMethod.GET));
    }
}
