package dev.ratelimit.internal.route;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.PathContainer;
import org.springframework.web.util.pattern.PathPattern;
import org.springframework.web.util.pattern.PathPatternParser;

/**
 * A path pattern that is safe to try on any path. Spring says whether it matches, but Spring turns a segment such as
 * {@code {a}-{b}.json} into a regular expression, which a hostile path can keep busy. So those are tried first, metered.
 */
final class PathTemplate {

    /** What stands between the braces of a variable. Its expression may hold escapes and pairs of braces. */
    private static final String VARIABLE = "\\{((?:\\\\.|[^{}]|\\{(?:\\\\.|[^{}])*+})*+)}";

    private static final Pattern ELEMENT = Pattern.compile("/|(?:" + VARIABLE + "|[^/])++");
    private static final Pattern WILDCARD = Pattern.compile("[?*]|" + VARIABLE);
    private static final Pattern WHOLE_VARIABLE = Pattern.compile(VARIABLE);
    private static final Pattern NEEDS_NO_REGEX = Pattern.compile("[^*{]*|\\*\\*?|\\{[^:{}]*}");

    enum Answer {
        YES,
        NO,
        TOO_HARD
    }

    /** The expression for the element at this position. */
    private record Regex(int position, Pattern pattern) {}

    private final PathPattern pattern;
    private final PathPattern outline;

    /** Slashes and segments, as a {@link PathContainer} has them. */
    private final List<String> elements;

    private final List<Regex> regexes = new ArrayList<>();

    /** After a leading {@code /**}, any segment of the pattern can meet any segment of a path. */
    private final boolean floats;

    PathTemplate(String text, PathPatternParser parser) {
        this(parser.parse(parser.initFullPathPattern(text)), parser);
    }

    PathTemplate(PathPattern pattern, PathPatternParser parser) {
        this.pattern = pattern;
        elements = ELEMENT.matcher(pattern.getPatternString())
                .results()
                .map(MatchResult::group)
                .toList();
        floats = elements.size() > 2 && spansSegments(elements.get(1));
        int flags = Pattern.DOTALL | (parser.isCaseSensitive() ? 0 : Pattern.CASE_INSENSITIVE);
        for (int position = 0; position < elements.size(); position++) {
            if (!NEEDS_NO_REGEX.matcher(elements.get(position)).matches()) {
                regexes.add(new Regex(position, Pattern.compile(regex(elements.get(position)), flags)));
            }
        }
        outline = regexes.isEmpty()
                ? pattern
                : parser.parse(elements.stream().map(PathTemplate::outline).collect(Collectors.joining()));
    }

    PathPattern pattern() {
        return pattern;
    }

    /** The pattern without its expressions, which still finds the variables that are a whole segment. */
    PathPattern outline() {
        return outline;
    }

    /** Whether an expression has a capturing group of its own, on which Spring would fail at the first match. */
    boolean capturesGroups() {
        return regexes.stream().anyMatch(regex -> regex.pattern().matcher("").groupCount() > 0);
    }

    /** The elements that every matching path begins with. Null stands for any one element. */
    List<@Nullable String> prefix() {
        List<@Nullable String> prefix = new ArrayList<>();
        for (String element : elements) {
            if (spansSegments(element)) {
                // "/a/**" also matches "/a", so the slash is not required either.
                prefix.remove(prefix.size() - 1);
                break;
            }
            prefix.add(WILDCARD.matcher(element).find() ? null : element);
        }
        // A wildcard at the end can match nothing at all.
        if (!prefix.isEmpty() && prefix.get(prefix.size() - 1) == null) {
            prefix.remove(prefix.size() - 1);
        }
        return prefix;
    }

    Answer test(PathContainer path, MatchBudget budget) {
        List<PathContainer.Element> given = path.elements();
        for (Regex regex : regexes) {
            int end = floats ? given.size() : Math.min(regex.position() + 1, given.size());
            for (int i = floats ? 0 : regex.position(); i < end; i++) {
                if (given.get(i) instanceof PathContainer.PathSegment segment
                        && !budget.suffices(regex.pattern(), segment.valueToMatch())) {
                    return Answer.TOO_HARD;
                }
            }
        }
        try {
            return pattern.matches(path) ? Answer.YES : Answer.NO;
        } catch (IllegalStateException | StackOverflowError springGaveUp) {
            return Answer.TOO_HARD;
        }
    }

    /** Whether it matches one of the application's own paths, whose variables may hold what an expression asks for. */
    boolean meetsTemplate(PathContainer template) {
        if (floats || !outline.matches(template)) {
            return pattern.matches(template);
        }
        return regexes.stream().allMatch(regex -> {
            String segment = regex.position() < template.elements().size()
                            && template.elements().get(regex.position()) instanceof PathContainer.PathSegment given
                    ? given.valueToMatch()
                    : "";
            return segment.contains("{") || regex.pattern().matcher(segment).matches();
        });
    }

    private static boolean spansSegments(String element) {
        return element.equals("**") || element.startsWith("{*");
    }

    private static String regex(String segment) {
        StringBuilder regex = new StringBuilder();
        Matcher wildcard = WILDCARD.matcher(segment);
        int end = 0;
        while (wildcard.find()) {
            String found = wildcard.group();
            int colon = found.indexOf(':');
            regex.append(Pattern.quote(segment.substring(end, wildcard.start())));
            if (colon < 0) {
                regex.append(found.equals("?") ? "." : ".*");
            } else {
                regex.append("(?:").append(found, colon + 1, found.length() - 1).append(')');
            }
            end = wildcard.end();
        }
        return regex.append(Pattern.quote(segment.substring(end))).toString();
    }

    private static String outline(String element) {
        if (NEEDS_NO_REGEX.matcher(element).matches()) {
            return element;
        }
        return WHOLE_VARIABLE.matcher(element).matches() ? element.substring(0, element.indexOf(':')) + "}" : "*";
    }

    /**
     * Bounds the backtracking that one path can cause, however many patterns it is tried against. Each regular expression
     * may read a segment a few times over; what it reads beyond that comes out of one reserve for them all.
     */
    static final class MatchBudget {

        private static final int FREE_READS_PER_CHARACTER = 16;
        private static final int RESERVE = 250_000;

        private long reserve = RESERVE;

        /** Whether the expression reaches an answer, either way, within the budget that is left. */
        boolean suffices(Pattern regex, String segment) {
            Metered text = new Metered(segment, reserve + FREE_READS_PER_CHARACTER * (segment.length() + 1L));
            try {
                regex.matcher(text).matches();
                return true;
            } catch (Spent | StackOverflowError tooHard) {
                // Java's matcher recurses for each repetition of a group, so a long segment can use up the stack too.
                text.reads = 0;
                return false;
            } finally {
                reserve = Math.min(reserve, text.reads);
            }
        }

        private static final class Metered implements CharSequence {

            private final String text;
            private long reads;

            Metered(String text, long reads) {
                this.text = text;
                this.reads = reads;
            }

            @Override
            public char charAt(int index) {
                if (--reads < 0) {
                    throw new Spent();
                }
                return text.charAt(index);
            }

            @Override
            public int length() {
                return text.length();
            }

            @Override
            public CharSequence subSequence(int start, int end) {
                return text.subSequence(start, end);
            }

            @Override
            public String toString() {
                return text;
            }
        }

        private static final class Spent extends RuntimeException {

            private static final long serialVersionUID = 1;

            Spent() {
                super(null, null, /* enableSuppression= */ false, /* writableStackTrace= */ false);
            }
        }
    }
}
