package dev.ratelimit.internal.model;

import dev.ratelimit.internal.text.Names;
import java.util.Locale;

/** Where one part of a key is read from, such as {@code ip} or {@code header:X-API-Key}. */
public record KeyPart(Source source, String name) {

    public static final KeyPart CLIENT = new KeyPart(Source.CLIENT, "");
    public static final KeyPart ACCOUNT = new KeyPart(Source.ACCOUNT, "");
    public static final KeyPart IP = new KeyPart(Source.IP, "");

    public enum Source {
        CLIENT(false),
        ACCOUNT(false),
        IP(false),
        SUBNET(true),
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

        /** Whether it is written with a name, as in {@code header:NAME}. */
        public boolean isNamed() {
            return named;
        }
    }

    /** A login name is one account however it is typed, so parameters are trimmed and lower-cased. */
    public static String fold(String value) {
        return value.trim().strip().toLowerCase(Locale.ROOT);
    }

    @Override
    public String toString() {
        return source == Source.EXPRESSION ? name : Names.of(source) + (source.named ? ":" + name : "");
    }

    /** Whether its value is a client's id or their account's, where {@code ratelimit.client.key} is this. */
    public boolean namesClient(KeyPart clientKey) {
        return switch (source) {
            case CLIENT, ACCOUNT, PRINCIPAL -> true;
            case HEADER -> clientKey.source == Source.HEADER && name.equalsIgnoreCase(clientKey.name);
            default -> equals(clientKey);
        };
    }

    /** Whether its value is the caller's address, or a part of that. */
    public boolean isAddress() {
        return source == Source.IP || source == Source.SUBNET;
    }
}
