package dev.ratelimit.internal.rules;

import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.KeyPart.Source;
import dev.ratelimit.internal.text.Setting;
import java.util.EnumSet;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads keys such as {@code ip, header:X-Tenant}. */
public final class KeyParser {

    private static final Pattern NAMED = Pattern.compile("(\\w+)\\s*(?::\\s*([^\\s\"';]+))?");
    private static final Pattern HEADER_NAME = Pattern.compile("[\\w!#$%&*+.^`|~-]+");
    private static final String FORMS =
            "Use one of: client, account, ip, subnet:N, principal, global, header:NAME, param:NAME, path:VARIABLE, claim:NAME, bean:NAME.";

    private KeyParser() {}

    public static List<KeyPart> parse(Setting setting) {
        List<KeyPart> parts = setting.someItems().stream()
                .map(item -> parse(item, setting))
                .distinct()
                .toList();
        if (parts.size() > 1 && parts.stream().anyMatch(part -> part.source() == Source.GLOBAL)) {
            throw setting.invalid("'global' is one bucket for everyone and cannot be combined with other parts.");
        }
        return parts;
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
                    && source.isNamed() == (named.group(2) != null)
                    && (source != Source.HEADER
                            || HEADER_NAME.matcher(named.group(2)).matches())) {
                if (source == Source.SUBNET && !named.group(2).matches("[1-9]|[12]\\d|3[0-2]")) {
                    throw setting.invalid(
                            item, "Give the number of leading IPv4 bits, from 1 to 32, such as subnet:24.");
                }
                return new KeyPart(source, source.isNamed() ? named.group(2) : "");
            }
        }
        boolean forgotHash = setting.layer() == Setting.Layer.ANNOTATION && !item.contains(":");
        throw setting.invalid(item, FORMS + (forgotHash ? " An argument is written as SpEL, such as #id." : ""));
    }
}
