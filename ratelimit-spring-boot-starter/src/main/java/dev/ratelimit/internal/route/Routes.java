package dev.ratelimit.internal.route;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.internal.engine.Request;
import dev.ratelimit.internal.model.Field;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.route.PathTemplate.MatchBudget;
import dev.ratelimit.internal.rules.PathList;
import dev.ratelimit.internal.text.Setting;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.http.server.PathContainer;
import org.springframework.util.ClassUtils;
import org.springframework.util.StringUtils;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.util.UriUtils;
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

    /** Refuses a pattern that could never match, and a key that names a variable the pattern lacks. */
    public static void check(Rule rule) {
        rule.route().excludes().forEach(path -> check(path, rule, Field.EXCLUDE));
        for (String path : rule.route().paths()) {
            check(path, rule, Field.PATH);
            for (KeyPart part : rule.key()) {
                if (part.source() == KeyPart.Source.PATH
                        && !Pattern.compile("\\{\\*?" + Pattern.quote(part.name()) + "[:}]")
                                .matcher(path)
                                .find()) {
                    throw rule.spec()
                            .invalid(
                                    Field.KEY,
                                    "The path " + Setting.printable(path) + " has no variable {" + part.name() + "}.");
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

    /**
     * Checks a list of patterns that is no rule's, and tests paths against it.
     *
     * @param tooHard the answer for a path that is too hard to match
     */
    public static Predicate<PathContainer> anyOf(Setting setting, Supplier<PathPatternParser> parser, boolean tooHard) {
        List<String> texts = PathList.checked(setting, setting.items());
        for (String text : texts) {
            try {
                if (!text.startsWith("/")
                        || new PathTemplate(text, PathPatternParser.defaultInstance).capturesGroups()) {
                    throw new IllegalArgumentException(text);
                }
            } catch (IllegalArgumentException e) {
                throw setting.invalid(text, "Write Spring MVC path patterns, such as /api/** or /users/{id}.");
            }
        }
        Supplier<List<PathTemplate>> templates = SingletonSupplier.of(() ->
                texts.stream().map(text -> new PathTemplate(text, parser.get())).toList());
        return path -> templates.get().stream()
                .map(template -> template.test(path, new MatchBudget()))
                .anyMatch(
                        answer -> answer == PathTemplate.Answer.TOO_HARD ? tooHard : answer == PathTemplate.Answer.YES);
    }

    /** Tests paths against one of the application's own patterns. One that is too hard does not match. */
    public static Predicate<PathContainer> reaching(PathPattern handler) {
        PathTemplate template = new PathTemplate(handler, PathPatternParser.defaultInstance);
        return path -> template.test(path, new MatchBudget()) == PathTemplate.Answer.YES;
    }

    /** The application's own parser, so that rules match paths as its controllers do. */
    public static Supplier<PathPatternParser> parserOf(BeanFactory beans) {
        return () ->
                beans.getBeanProvider(PathPatternParser.class).getIfUnique(() -> PathPatternParser.defaultInstance);
    }

    /** Unlike controllers, static resources are also found under {@code //a/./b}. */
    public static PathContainer asFile(PathContainer path) {
        return ofDecoded(path.elements().stream()
                .filter(PathContainer.PathSegment.class::isInstance)
                .map(segment -> ((PathContainer.PathSegment) segment).valueToMatch())
                .filter(segment -> !segment.isEmpty() && !segment.equals("."))
                .collect(Collectors.joining("/", "/", "")));
    }

    public static PathContainer ofDecoded(String path) {
        return PathContainer.parsePath(UriUtils.encodePath(path, UTF_8).replace(";", "%3B"));
    }

    private static void check(String path, Rule rule, Field field) {
        boolean captures;
        try {
            captures = new PathTemplate(path, PathPatternParser.defaultInstance).capturesGroups();
        } catch (IllegalArgumentException e) {
            throw rule.spec()
                    .invalid(
                            field,
                            Setting.printable(String.valueOf(e.getMessage()))
                                    + ". Write Spring MVC path patterns, such as /api/** or /users/{id}.");
        }
        if (captures) {
            throw rule.spec().invalid(field, "In path patterns, a variable's groups must not capture. Write (?:a|b).");
        }
    }

    /** A tree of path prefixes, so that a path is tried only against the patterns that could match it. */
    static final class PathIndex<T> {

        private final boolean caseSensitive;
        private final Node<T> root = new Node<>();

        private static final class Node<T> {
            final List<T> values = new ArrayList<>(0);

            /** By the next element. The null key leads on whatever that element is. */
            final Map<@Nullable String, Node<T>> next = new HashMap<>();
        }

        PathIndex(boolean caseSensitive) {
            this.caseSensitive = caseSensitive;
        }

        /** Files a value under a {@link PathTemplate#prefix}. */
        void add(List<@Nullable String> prefix, T value) {
            Node<T> node = root;
            for (String element : prefix) {
                node = node.next.computeIfAbsent(element == null ? null : folded(element), any -> new Node<>());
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
            if (!node.values.isEmpty()) {
                found.addAll(node.values);
            }
            if (position < path.size() && !node.next.isEmpty()) {
                PathContainer.Element element = path.get(position);
                // Patterns meet a segment decoded and without its matrix parameters.
                String text =
                        element instanceof PathContainer.PathSegment segment ? segment.valueToMatch() : element.value();
                collect(node.next.get(folded(text)), path, position + 1, found);
                collect(node.next.get(null), path, position + 1, found);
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
