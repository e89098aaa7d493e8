package dev.ratelimit.internal.route;

import dev.ratelimit.internal.engine.Request;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.route.PathTemplate.MatchBudget;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.PathContainer;
import org.springframework.util.ClassUtils;
import org.springframework.util.StringUtils;
import org.springframework.web.util.pattern.PathPattern;
import org.springframework.web.util.pattern.PathPatternParser;

/** The path rules of one rule set, matched with Spring MVC's own patterns. */
public final class Routes {

    private static final boolean JERSEY =
            ClassUtils.isPresent("org.glassfish.jersey.servlet.ServletContainer", Routes.class.getClassLoader());
    private static final Comparator<Route> IN_ORDER = Comparator.comparingInt(Route::order);

    private final PathIndex<Route> index;
    private final Waiver waiver;

    /** Lets some requests off rules that their path meets. */
    public interface Waiver {
        Waiver NONE = (rule, path, method) -> false;

        boolean waives(Rule rule, PathContainer path, String method);
    }

    /** A rule that a request meets. */
    public record Match(Rule rule, PathPattern pattern, PathContainer path) implements Request.Match {

        @Override
        public String patternText() {
            return pattern.getPatternString();
        }

        /** Null also if the path was too hard to match, unless the variable is a whole segment. */
        @Override
        public @Nullable String variable(String name) {
            try {
                PathPattern.PathMatchInfo info = pattern.matchAndExtract(path);
                return info == null ? null : info.getUriVariables().get(name);
            } catch (ClassCastException | StackOverflowError unreadable) {
                // Spring lets {a}{b} match between two slashes, then fails to read it. And the stack may be deeper now.
                return null;
            }
        }
    }

    /** One path of a rule. The order is that of the rules, then of each rule's paths. */
    private record Route(int order, Rule rule, PathTemplate path, List<PathTemplate> excludes) {

        boolean takes(String method) {
            Set<String> methods = rule.route().methods();
            // MVC runs the GET handler for HEAD.
            return methods.isEmpty() || methods.contains(method) || (method.equals("HEAD") && methods.contains("GET"));
        }

        boolean excludes(PathContainer given, MatchBudget budget) {
            for (PathTemplate exclude : excludes) {
                if (exclude.test(given, budget) == PathTemplate.Answer.YES) {
                    return true;
                }
            }
            return false;
        }
    }

    public Routes(RuleSet rules, PathPatternParser parser) {
        this(rules, parser, Waiver.NONE);
    }

    public Routes(RuleSet rules, PathPatternParser parser, Waiver waiver) {
        this.waiver = waiver;
        index = new PathIndex<>(parser.isCaseSensitive());
        int order = 0;
        for (Rule rule : rules.rules()) {
            if (rule.hasPath() && rule.enabled()) {
                List<PathTemplate> excludes = rule.route().excludes().stream()
                        .map(path -> new PathTemplate(path, parser))
                        .toList();
                for (String text : rule.route().paths()) {
                    PathTemplate path = new PathTemplate(text, parser);
                    index.add(path.prefix(), new Route(order++, rule, path, excludes));
                }
            }
        }
    }

    /** The rules that a request meets, in their order. */
    public List<Match> match(PathContainer path, String method) {
        List<Match> matches = matchExactly(path, method);
        return JERSEY ? withEitherEnding(matches, path, method) : matches;
    }

    /** A path that is too hard to match meets the rule and misses its exclusions, so that making a path hard gains a caller nothing. */
    @SuppressWarnings("ReferenceEquality") // The routes of one rule share it.
    private List<Match> matchExactly(PathContainer path, String method) {
        List<Route> candidates = index.find(path);
        candidates.sort(IN_ORDER);
        List<Match> matches = new ArrayList<>(2);
        MatchBudget budget = new MatchBudget();
        Rule settled = null;
        for (Route route : candidates) {
            if (route.rule() == settled || !route.takes(method)) {
                continue;
            }
            PathTemplate template = route.path();
            PathTemplate.Answer answer = template.test(path, budget);
            if (answer != PathTemplate.Answer.NO) {
                settled = route.rule();
                if (!route.excludes(path, budget) && !waiver.waives(route.rule(), path, method)) {
                    PathPattern pattern = answer == PathTemplate.Answer.YES ? template.pattern() : template.outline();
                    matches.add(new Match(route.rule(), pattern, path));
                }
            }
        }
        return matches;
    }

    /** Jersey, unlike Spring MVC, serves a resource with and without a final slash. */
    private List<Match> withEitherEnding(List<Match> matches, PathContainer path, String method) {
        String bare = StringUtils.trimTrailingCharacter(path.value(), '/');
        boolean slashed = !bare.equals(path.value());
        Map<String, Match> byRule = new LinkedHashMap<>();
        matches.forEach(match -> byRule.put(match.rule().id(), match));
        for (Match match : matchExactly(PathContainer.parsePath(slashed ? bare : bare + "/"), method)) {
            // With a slash added, a path would also slip past its exclusions, so only patterns that end in one count.
            if (slashed || match.patternText().endsWith("/")) {
                byRule.putIfAbsent(match.rule().id(), match);
            }
        }
        return List.copyOf(byRule.values());
    }

    /** The rules that requests for a path with variables, such as {@code /books/{id}}, meet, in their order. */
    public List<Rule> meetingTemplate(PathContainer template, String method) {
        return index.find(template).stream()
                .filter(route -> route.takes(method) && route.path().meetsTemplate(template))
                .filter(route -> !route.excludes(template, new MatchBudget()))
                .sorted(IN_ORDER)
                .map(Route::rule)
                .distinct()
                .toList();
    }

    /** A tree of path prefixes, so that a path is tried only against the patterns that could match it. */
    static final class PathIndex<T> {

        private final boolean caseSensitive;
        private final Node<T> root = new Node<>();

        private static final class Node<T> {
            final List<T> values = new ArrayList<>(0);

            final Map<String, Node<T>> bySegment = new HashMap<>();
            // Every other element is a slash, which is not worth a look-up.
            @Nullable
            Node<T> slash;

            @Nullable
            Node<T> any;
        }

        PathIndex(boolean caseSensitive) {
            this.caseSensitive = caseSensitive;
        }

        /** Files a value under a {@link PathTemplate#prefix}. */
        void add(List<@Nullable String> prefix, T value) {
            Node<T> node = root;
            for (String element : prefix) {
                if (element == null) {
                    node = node.any = Objects.requireNonNullElseGet(node.any, Node::new);
                } else if (element.equals("/")) {
                    node = node.slash = Objects.requireNonNullElseGet(node.slash, Node::new);
                } else {
                    node = node.bySegment.computeIfAbsent(folded(element), first -> new Node<>());
                }
            }
            node.values.add(value);
        }

        /** The values of every prefix that the path has, in no order. */
        List<T> find(PathContainer path) {
            List<T> found = new ArrayList<>();
            collect(root, path.elements(), 0, found);
            return found;
        }

        private void collect(@Nullable Node<T> node, List<PathContainer.Element> path, int position, List<T> found) {
            if (node == null) {
                return;
            }
            for (int i = 0; i < node.values.size(); i++) {
                found.add(node.values.get(i));
            }
            if (position < path.size()) {
                // Patterns meet a segment decoded and without its matrix parameters.
                Node<T> next = path.get(position) instanceof PathContainer.PathSegment segment
                        ? node.bySegment.get(folded(segment.valueToMatch()))
                        : node.slash;
                collect(next, path, position + 1, found);
                collect(node.any, path, position + 1, found);
            }
        }

        /** Equal wherever {@link String#equalsIgnoreCase} is true, which lower case alone is not. */
        private String folded(String text) {
            if (caseSensitive) {
                return text;
            }
            StringBuilder folded = new StringBuilder(text.length());
            text.codePoints().forEach(c -> folded.appendCodePoint(Character.toLowerCase(Character.toUpperCase(c))));
            return folded.toString();
        }
    }
}
