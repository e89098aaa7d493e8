package dev.ratelimit;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Who is calling.
 *
 * @param id stands for the rule's key; only a digest of it is stored
 * @param plan the name of the client's plan, or null if the caller does not know it. A live assignment, {@code
 *     ratelimit.client.members} or the {@link SubscriptionLookup} takes precedence, and an unknown name means the default plan
 */
public record Client(String id, @Nullable String plan) {

    /** Refuses a blank id, which would put unrelated callers in one bucket. */
    public Client {
        if (Objects.requireNonNull(id, "id").isBlank()) {
            throw new IllegalArgumentException("A client's id must not be blank");
        }
    }

    /** A client whose plan the limiter looks up. */
    public static Client of(String id) {
        return new Client(id, null);
    }

    /** A client on the given plan. */
    public static Client of(String id, @Nullable String plan) {
        return new Client(id, plan);
    }

    /** Leaves out the id, which may be an API key. */
    @Override
    public String toString() {
        return "Client[plan=" + plan + "]";
    }
}
