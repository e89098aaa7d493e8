package dev.ratelimit.internal.route;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSpec.Field;
import dev.ratelimit.internal.route.PathTemplate.MatchBudget;
import dev.ratelimit.internal.rules.PathList;
import dev.ratelimit.internal.text.Setting;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.http.server.PathContainer;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.util.UriUtils;
import org.springframework.web.util.pattern.PathPattern;
import org.springframework.web.util.pattern.PathPatternParser;

/** Path patterns apart from the matching of rules: checking them, other lists of them, and paths to hold against them. */
public final class Patterns {

    private Patterns() {}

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
}
