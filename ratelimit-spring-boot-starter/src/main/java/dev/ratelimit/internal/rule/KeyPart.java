package dev.ratelimit.internal.rule;

import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Where one part of a key is read from, such as {@code ip} or {@code header:X-API-Key}. */
public record KeyPart(Source source, String name) {

    public static final KeyPart CLIENT = new KeyPart(Source.CLIENT, "");

    private static final Pattern NAMED = Pattern.compile("(\\w+)\\s*(?::\\s*([^\\s\"';]+))?");
    private static final Pattern HEADER_NAME = Pattern.compile("[\\w!#$%&*+.^`|~-]+");
    private static final String FORMS =
            "Use one of: client, ip, principal, global, header:NAME, param:NAME, path:VARIABLE, claim:NAME, bean:NAME.";

    public enum Source {
        CLIENT(false),
        IP(false),
        PRINCIPAL(false),
        GLOBAL(false),
        HEADER(true),
        PARAM(true),
        PATH(true),
        CLAIM(true),
        BEAN(true),
        EXPRESSION(true);

        private final boolean named;

        Source(boolean named) {
            this.named = named;
        }
    }

    public static List<KeyPart> parse(Setting setting) {
        List<KeyPart> parts = setting.someItems().stream()
                .map(item -> parse(item, setting))
                .distinct()
                .toList();
        if (parts.size() > 1 && parts.stream().anyMatch(part -> part.source == Source.GLOBAL)) {
            throw setting.invalid("'global' is one bucket for everyone and cannot be combined with other parts.");
        }
        return parts;
    }

    /** A login name is one account however it is typed, so parameters are trimmed and lower-cased. */
    public static String fold(String value) {
        return value.trim().strip().toLowerCase(Locale.ROOT);
    }

    public String normalise(String value) {
        return source == Source.PARAM ? fold(value) : value;
    }

    @Override
    public String toString() {
        return source == Source.EXPRESSION ? name : Names.of(source) + (source.named ? ":" + name : "");
    }

    private static KeyPart parse(String item, Setting setting) {
        if (item.startsWith("#")) {
            if (setting.layer() != Setting.Layer.ANNOTATION) {
                throw setting.invalid(item, "SpEL works only in @RateLimited. " + FORMS);
            }
            return new KeyPart(Source.EXPRESSION, item);
        }
        Matcher named = NAMED.matcher(item);
        for (Source source : EnumSet.range(Source.CLIENT, Source.BEAN)) {
            if (named.matches()
                    && source.name().equalsIgnoreCase(named.group(1))
                    && source.named == (named.group(2) != null)
                    && (source != Source.HEADER
                            || HEADER_NAME.matcher(named.group(2)).matches())) {
                return new KeyPart(source, source.named ? named.group(2) : "");
            }
        }
        boolean forgotHash = setting.layer() == Setting.Layer.ANNOTATION && !item.contains(":");
        throw setting.invalid(item, FORMS + (forgotHash ? " An argument is written as SpEL, such as #id." : ""));
    }
}
