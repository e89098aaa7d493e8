package dev.ratelimit.internal.model;

import dev.ratelimit.internal.key.Networks;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * One test in a rule's {@code when} or {@code unless}, such as {@code header:X-Tier=gold}.
 *
 * @param name a plan's id, a host in lower case, or else as it was typed
 * @param value null where any will do that is not blank
 * @param block null unless it is about the address
 */
public record Term(
        Kind kind,
        String name,
        @Nullable String value,
        @Nullable Networks block,
        String text) {

    public enum Kind {
        ANONYMOUS,
        PLAN,
        AUTHORITY,
        HEADER,
        PARAM,
        CLAIM,
        HOST,
        IP,
        BEAN;

        /** Whether the caller must be worked out for it. */
        public boolean needsCaller() {
            return this == ANONYMOUS || this == PLAN;
        }

        /** Whether only sign-in reveals it. */
        public boolean needsUser() {
            return this == AUTHORITY || this == CLAIM || this == BEAN;
        }

        /** Whether it may differ between two requests of one caller. */
        public boolean isOfRequest() {
            return !needsCaller() && this != AUTHORITY && this != CLAIM;
        }
    }

    /** Whether it holds for this value of its header, parameter, claim or bean, or for this authority or host. */
    public boolean matches(String found) {
        if (kind == Kind.AUTHORITY) {
            return found.equals(name);
        } else if (kind == Kind.HOST) {
            String host = host(found);
            return name.startsWith("*.") ? host.endsWith(name.substring(1)) : host.equals(name);
        } else if (value == null || found.isBlank()) {
            return !found.isBlank();
        }
        return value.endsWith("*")
                ? found.strip().startsWith(value.substring(0, value.length() - 1))
                : found.strip().equals(value);
    }

    /** Whether this is the plan that it names, or extends that. */
    public boolean matches(Plan plan) {
        return plan.id().equals(name) || plan.ancestors().contains(name);
    }

    /** The same test of a parameter, in lower case. */
    public Term folded() {
        return value == null ? this : new Term(kind, name, KeyPart.fold(value), block, text);
    }

    /** The key part that reads the same thing; null if there is none. */
    public @Nullable KeyPart part() {
        return switch (kind) {
            case HEADER -> new KeyPart(KeyPart.Source.HEADER, name);
            case PARAM -> new KeyPart(KeyPart.Source.PARAM, name);
            case CLAIM -> new KeyPart(KeyPart.Source.CLAIM, name);
            case BEAN -> new KeyPart(KeyPart.Source.BEAN, name);
            case ANONYMOUS, PLAN, AUTHORITY, HOST, IP -> null;
        };
    }

    /** A host in one spelling. With a dot at its end, a name reaches the same server. */
    public static String host(String text) {
        return (text.endsWith(".") ? text.substring(0, text.length() - 1) : text).toLowerCase(Locale.ROOT);
    }

    @Override
    public String toString() {
        return text;
    }
}
