package dev.ratelimit.internal.caller;

import dev.ratelimit.internal.key.Address;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.Term;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Where a call's caller and keys are read from: an HTTP request, a thread outside any, or a name that code gives. */
public interface CallSource {

    /**
     * Who the call says it is.
     *
     * @param id null for an anonymous caller
     * @param plans the names of the plans that it offers
     * @param vouched whether the application's own code said so, and not the caller
     * @param account the one that {@code client.account-from} names
     */
    record Credentials(
            @Nullable Key id,
            List<String> plans,
            boolean vouched,
            @Nullable Key account) {

        public Credentials(@Nullable Key id, List<String> plans, boolean vouched) {
            this(id, plans, vouched, null);
        }
    }

    /** One of the application's resolvers threw, and that has been logged. */
    final class ResolverFailed extends RuntimeException {

        private static final long serialVersionUID = 1;

        public ResolverFailed() {
            super(null, null, false, false);
        }
    }

    /** May throw {@link ResolverFailed}. */
    Credentials credentials();

    /** Null outside a request, where all anonymous callers share one bucket. */
    @Nullable
    Address address();

    /** A part's value, or null if the call lacks it. May throw {@link ResolverFailed}. */
    @Nullable
    String read(KeyPart part, Rule rule);

    /** The values that a condition's term is held against; null if this source cannot tell. May throw {@link ResolverFailed}. */
    default @Nullable List<String> values(Term term) {
        return null;
    }

    /** The name of whoever is signed in, who stands in for a part that the call lacks. */
    default @Nullable String user() {
        return null;
    }

    /** Whether the part is the client's id under another name, and so counts only if something vouches for it. */
    default boolean isUnverifiedId(KeyPart part) {
        return false;
    }

    /** A path variable's value in the spelling that the application's handler would make of it. */
    default @Nullable String usualSpelling(KeyPart part, @Nullable String value) {
        return value;
    }

    /** The pattern of the request's handler; empty if it has none yet. */
    default String handlerPattern() {
        return "";
    }

    /** Whether the address is on the block list. */
    default boolean isBlocked() {
        return false;
    }

    /** The key that the rule counts this call by, which is usually the one made of its parts. */
    default Key key(Rule rule, Supplier<Key> ofParts) {
        return ofParts.get();
    }
}
