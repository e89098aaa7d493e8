package dev.ratelimit.internal.servlet;

import dev.ratelimit.internal.model.KeyPart;
import jakarta.servlet.http.HttpServletRequest;
import java.math.BigInteger;
import java.util.UUID;
import org.springframework.util.NumberUtils;
import org.springframework.util.StringUtils;

/** What is known of the application's handlers before a request reaches one. */
interface Handlers {

    /** For applications without Spring MVC. */
    Handlers UNKNOWN = new Handlers() {};

    /**
     * One spelling for all that the handler takes for the same argument. It is the usual one, because stored buckets
     * and bans are named after it. A path variable of no known type may well be parsed as a number or a UUID.
     */
    default String usualSpelling(KeyPart part, String text, HttpServletRequest request) {
        if (part.source() != KeyPart.Source.PATH || text.isEmpty()) {
            return text;
        }
        try {
            if (StringUtils.countOccurrencesOf(text, "-") == 4) {
                return UUID.fromString(text.trim()).toString();
            }
            return Character.isLetter(text.charAt(0))
                    ? text
                    : NumberUtils.parseNumber(text, BigInteger.class).toString();
        } catch (IllegalArgumentException neither) {
            return text;
        }
    }

    /** Whether the application has controllers, and none of them serves a path that begins like this. */
    default boolean allOutside(String prefix) {
        return false;
    }
}
