package dev.ratelimit.internal.caller;

import java.util.Base64;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Credentials and hosts that HTTP defines as equal, in one spelling, so that a caller cannot get a second bucket by changing
 * case or spaces. It is the usual spelling, because stored buckets and bans are named after it.
 */
final class HeaderSpellings {

    private static final Pattern CREDENTIALS = Pattern.compile("([\\w!#$%&'*+.^`|~-]+)[ \\t]+(.*)");
    private static final Pattern DEFAULT_PORT = Pattern.compile(":(?:0*80|0*443)?$");

    // Any other scheme is written like Bearer, Basic and Token.
    private static final Map<String, String> SCHEMES = Stream.of(
                    "ApiKey",
                    "Api-Key",
                    "AWS",
                    "AWS4-HMAC-SHA256",
                    "Client-ID",
                    "DPoP",
                    "GNAP",
                    "HMAC",
                    "HMAC-SHA256",
                    "HOBA",
                    "JWT",
                    "MAC",
                    "NTLM",
                    "OAuth",
                    "PrivateToken",
                    "SCRAM-SHA-1",
                    "SCRAM-SHA-256",
                    "SharedKey",
                    "SSWS",
                    "vapid")
            .collect(Collectors.toMap(HeaderSpellings::lower, scheme -> scheme));

    private HeaderSpellings() {}

    static String usual(String header, String value) {
        if (header.equalsIgnoreCase("Authorization")) {
            return credentials(value);
        }
        return header.equalsIgnoreCase("Host") || header.equalsIgnoreCase("Origin") ? authority(value) : value;
    }

    /** The scheme has no case, and any number of spaces may follow it. The rest is a secret, and exact. */
    private static String credentials(String value) {
        Matcher parts = CREDENTIALS.matcher(value);
        if (!parts.matches()) {
            return value;
        }
        String scheme = lower(parts.group(1));
        return SCHEMES.getOrDefault(scheme, scheme.substring(0, 1).toUpperCase(Locale.ROOT) + scheme.substring(1)) + " "
                + (scheme.equals("basic") ? base64(parts.group(2)) : parts.group(2));
    }

    /** Decoders ignore padding and spare bits, so one password has several encodings. */
    private static String base64(String text) {
        try {
            return Base64.getEncoder().encodeToString(Base64.getDecoder().decode(text));
        } catch (IllegalArgumentException notBase64) {
            return text;
        }
    }

    private static String authority(String value) {
        return DEFAULT_PORT.matcher(lower(value)).replaceFirst("");
    }

    private static String lower(String text) {
        return text.toLowerCase(Locale.ROOT);
    }
}
