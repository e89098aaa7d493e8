package dev.ratelimit.replay.log;

import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Term;
import org.jspecify.annotations.Nullable;

/**
 * Something that rules read from a request and that not every log has.
 *
 * @param name as {@code --field} takes it: {@code user}, {@code plan}, {@code account}, {@code forwarded} or a key such as {@code header:X-API-Key}
 * @param header the one that carries it, or empty
 */
public record Part(String name, String header) {

    public static Part of(KeyPart key) {
        return switch (key.source()) {
            case PRINCIPAL -> new Part("user", "");
            case HEADER -> new Part(key.toString(), key.name());
            default -> new Part(key.toString(), "");
        };
    }

    /** Null for a term that needs nothing of its own from the log. */
    public static @Nullable Part of(Term term) {
        KeyPart key = term.part();
        return switch (term.kind()) {
            case HOST -> new Part("header:Host", "Host");
            case AUTHORITY -> new Part("authorities", "");
            default -> key == null ? null : of(key);
        };
    }

    public static Part forwarded(String header) {
        return new Part("forwarded", header);
    }

    public static Part plan(String header) {
        return new Part("plan", header);
    }

    public static Part account(String header) {
        return new Part("account", header);
    }
}
