package dev.ratelimit.internal.text;

import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Characters that nobody meant to type: an editor or a web page put them there, and they are hard to see. */
public enum StrayCharacters {
    UTF_16("\\x00", "The file seems to be saved as UTF-16. Save it as UTF-8."),
    NO_BREAK_SPACE("\\u00c2\\u00a0", "It has a no-break space. Type a plain one, or remove it."),
    NOT_LATIN_1(
            "[\\u00c2-\\u00f4][\\u0080-\\u00bf]",
            "Boot reads .properties as ISO-8859-1. Use ASCII or \\uXXXX escapes, or YAML."),
    TYPOGRAPHY(
            "[`\\p{Pi}\\p{Pf}\\p{Cf}\\u2010-\\u2015]",
            "Remove or retype the typographic quote, dash or invisible character.");

    private final Pattern sign;
    private final String advice;

    StrayCharacters(String sign, String advice) {
        this.sign = Pattern.compile(sign);
        this.advice = advice;
    }

    /** The cause and its fix, which never quote the text. */
    public static Optional<String> in(String text) {
        return Stream.of(values())
                .filter(kind -> kind.sign.matcher(text).find())
                .findFirst()
                .map(kind -> kind.advice);
    }
}
