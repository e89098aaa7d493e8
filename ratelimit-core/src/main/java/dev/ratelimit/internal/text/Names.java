package dev.ratelimit.internal.text;

import java.util.Locale;
import java.util.regex.Pattern;

/** Rule, plan and option names. An environment variable cannot hold case or dashes, so neither tells names apart. */
public final class Names {

    private static final Pattern VALID = Pattern.compile("[A-Za-z0-9][A-Za-z0-9_-]{0,99}");

    private Names() {}

    /** The form in which names are compared and stored. */
    public static String id(String name) {
        return name.replace("-", "").replace("_", "").replace(" ", "").toLowerCase(Locale.ROOT);
    }

    public static boolean isValid(String name) {
        return VALID.matcher(name).matches();
    }

    /** An enum constant as people type it: {@code token-bucket}. */
    public static String of(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
