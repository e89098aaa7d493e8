package dev.ratelimit.internal.rules;

import dev.ratelimit.internal.text.Setting;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Refuses slips that Spring would take for a valid pattern, which no request would then match. */
public final class PathList {

    private record Slip(Pattern sign, String fix) {
        Slip(String sign, String fix) {
            this(Pattern.compile(sign), fix);
        }
    }

    private static final List<Slip> SLIPS = List.of(
            new Slip("[\\u00c2-\\u00f4][\\u0080-\\u00bf]|[`\\p{Pi}\\p{Pf}\\p{Cf}]", "No request has such a path."),
            new Slip(
                    "^[\\^\\[#]|\\$$|/:|://|[\\s\"']|\\?\\w+=",
                    "Write Spring MVC path patterns, such as /api/** or /users/{id}, separated by commas."),
            new Slip("[;|]", "Separate patterns with commas."),
            new Slip("^-", "In a YAML list, put a space after the dash."),
            new Slip("\\S#|//", "No request has such a path. Remove the # or the second slash."),
            new Slip("%\\p{XDigit}{2}", "Patterns match the decoded path. Write the character itself, or ? for it."));

    // Not /logo.* or /*.*, which are good patterns for "any extension".
    private static final Pattern REGEX =
            Pattern.compile("(?:^|/)\\.\\*|\\w\\.\\*/|\\.\\+|[\\\\\\[]|\\(\\?|\\(\\.|\\)[?+]");

    private static final Pattern SEPARATOR = Pattern.compile("(?<!\\\\)/");

    private PathList() {}

    /** A variable's own regular expression may hold anything, and so may what divides two variables of one segment. */
    private static String withoutVariables(String segment) {
        int open = segment.indexOf('{');
        int close = segment.lastIndexOf('}');
        return open < 0 || close < open ? segment : segment.substring(0, open + 1) + segment.substring(close);
    }

    private static boolean looksLikeRegex(String pattern) {
        StringBuilder outsideVariables = new StringBuilder();
        int depth = 0;
        for (int i = 0; i < pattern.length(); i++) {
            char c = pattern.charAt(i);
            if (depth == 0) {
                outsideVariables.append(c);
            }
            depth += c == '{' ? 1 : c == '}' ? -1 : 0;
        }
        return REGEX.matcher(outsideVariables).find();
    }

    public static List<String> checked(Setting setting, List<String> patterns) {
        for (String pattern : patterns) {
            String literal = Stream.of(SEPARATOR.split(pattern, -1))
                    .map(PathList::withoutVariables)
                    .collect(Collectors.joining("/"));
            for (Slip slip : SLIPS) {
                if (slip.sign().matcher(literal).find()) {
                    throw setting.invalid(pattern, slip.fix());
                }
            }
            if (looksLikeRegex(pattern)) {
                throw setting.invalid(
                        pattern,
                        "It looks like a regular expression. Write /api/** for everything under /api, /users/{id:\\d+} "
                                + "for one segment, or /.{name} for names that begin with a dot.");
            }
        }
        return patterns;
    }
}
