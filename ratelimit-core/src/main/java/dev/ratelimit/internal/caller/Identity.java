package dev.ratelimit.internal.caller;

import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Term;
import java.security.Principal;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The current thread's authenticated user. The anonymous user is none. */
public interface Identity {

    /** For applications without Spring Security. */
    Identity NONE = new Identity() {};

    /** This identity, and on threads that have no user of their own, the user that the current thread has. */
    default Identity pinned() {
        return this;
    }

    default @Nullable String name() {
        return null;
    }

    /** A claim of the user's token: its value, or its items if it is a list. */
    default List<String> claim(String name) {
        return List.of();
    }

    default List<String> authorities() {
        return List.of();
    }

    /** Whether the user has this role, or an authority of this name. */
    default boolean hasRole(String role) {
        return false;
    }

    /** This identity if it has a user, and else the principal's. */
    default Identity or(Supplier<@Nullable Principal> fallback) {
        Principal principal = fallback.get();
        return principal == null
                ? this
                : new Identity() {
                    @Override
                    public @Nullable String name() {
                        return principal.getName();
                    }

                    @Override
                    public List<String> claim(String name) {
                        return Claims.find(name, principal);
                    }
                };
    }

    /** This user, on whichever thread it is asked. */
    default Identity of(Principal user) {
        return NONE.or(() -> user);
    }

    /** The value of a {@code principal} or {@code claim:} key part; null for the other kinds. */
    default @Nullable String read(KeyPart part) {
        return switch (part.source()) {
            case PRINCIPAL -> name();
            case CLAIM -> String.join(",", claim(part.name()));
            default -> null;
        };
    }

    /** The user's values for a term about authorities or a claim; none for the other kinds. */
    default List<String> values(Term term) {
        return switch (term.kind()) {
            case AUTHORITY -> authorities();
            case CLAIM -> claim(term.name());
            default -> List.of();
        };
    }

    /** The plan names that a claim or the authorities offer. */
    default List<String> plans(ClientOptions.@Nullable NameSource source) {
        if (source == null) {
            return List.of();
        }
        String name = source.name();
        return switch (source.kind()) {
            case CLAIM -> claim(name);
            case AUTHORITY ->
                authorities().stream()
                        .filter(authority -> authority.regionMatches(true, 0, name, 0, name.length()))
                        .map(authority -> authority.substring(name.length()))
                        .toList();
            case HEADER -> List.of();
        };
    }
}
