package dev.ratelimit.replay.log;

import dev.ratelimit.internal.text.InvalidSettingException;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Takes a log's pattern out of what the user gave: a server's directive, a file that holds one, or the pattern itself. */
final class Directive {

    private static final String SINGLE = "'(?:[^'\\\\]++|\\\\.)*+'";
    private static final String DOUBLE = "\"(?:[^\"\\\\]++|\\\\.)*+\"";
    private static final String QUOTED = SINGLE + "|" + DOUBLE;
    private static final Pattern DIRECTIVE =
            Pattern.compile("(?m)^\\h*(?:log_format\\s+\\S+\\s+(?:escape=\\w+\\s+)?((?:" + QUOTED
                    + "|#.*|[^;'\"])*+)|(?i:LogFormat)\\s+(" + QUOTED + "))");
    // Several pieces in double quotes are a bare pattern whose fields all have quotes.
    private static final Pattern WITHOUT_ITS_WORD = Pattern.compile(
            "(?:\\w+\\s+)?(?:escape=\\w+\\s+)?((?:" + SINGLE + "\\s*)+|" + DOUBLE + ")\\s*(?:;|[\\w-]+)?");
    private static final Pattern PIECE = Pattern.compile(QUOTED + "|#.*|\\S+");

    private Directive() {}

    static String pattern(String given) {
        String text = (new File(given).isFile() ? read(Path.of(given)) : given)
                .replace("\ufeff", "")
                .replace('\u00a0', ' ')
                .replaceAll("\\\\\\R", "")
                .strip();
        List<MatchResult> directives = DIRECTIVE.matcher(text).results().toList();
        if (directives.size() > 1) {
            throw new InvalidSettingException(
                    "--format has " + directives.size() + " formats.", "Give only the one that wrote this log.");
        }
        Matcher pieces = WITHOUT_ITS_WORD.matcher(text);
        if (!directives.isEmpty()) {
            MatchResult found = directives.get(0);
            text = joined(found.group(found.group(1) != null ? 1 : 2));
        } else if (pieces.matches()) {
            text = joined(pieces.group(1));
        }
        // The last is for Tomcat's server.xml.
        return text.replace("\\t", "\t")
                .replace("\\n", "")
                .replaceAll("\\\\([\"'\\\\])", "$1")
                .replace("&quot;", "\"")
                .strip();
    }

    private static String joined(String pieces) {
        return PIECE.matcher(pieces)
                .results()
                .map(MatchResult::group)
                .filter(piece -> !piece.startsWith("#"))
                .map(piece -> piece.matches("(?s)(['\"]).*\\1") ? piece.substring(1, piece.length() - 1) : piece)
                .collect(Collectors.joining());
    }

    private static String read(Path file) {
        try {
            return Files.readString(file);
        } catch (IOException e) {
            throw new InvalidSettingException("The file of --format cannot be read.", "Save it as UTF-8.");
        }
    }
}
