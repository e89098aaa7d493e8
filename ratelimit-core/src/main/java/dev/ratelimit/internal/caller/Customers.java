package dev.ratelimit.internal.caller;

import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.PlanLimits;
import dev.ratelimit.internal.model.Rule;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The clients that the application itself has a record of. */
public interface Customers {

    Customers NONE = (id, account, address) -> CompletableFuture.completedFuture(Found.NOBODY);

    /** How far an answer can be relied on. */
    enum Certainty {
        KNOWN,
        /** Its time is up, and it is being renewed. */
        EXPIRED,
        /** There is none, or only one that the application has said is outdated. */
        UNKNOWN,
        /** There is none, but the id has a month from before answers were shared, and so is not an invented one. */
        SERVED_BEFORE,
        /** Nobody was asked: a resolver has failed, or too many invented ids have come before this one. */
        NOT_ASKED;

        public boolean isUnknown() {
            return this == UNKNOWN || this == SERVED_BEFORE;
        }
    }

    /** The customer is null if the id is nobody's, as far as is known. */
    record Found(@Nullable Customer customer, Certainty certainty) {
        public static final Found NOBODY = new Found(null, Certainty.KNOWN);
    }

    /** What one client has agreed with the application. */
    interface Customer {

        /** A name, which may be no plan's. */
        String plan();

        /** The account that the lookup has them in. */
        default @Nullable Key account() {
            return null;
        }

        /** What the rule gives this customer on that plan. */
        PlanLimits limits(Rule rule, Plan plan);

        /** The same customer while an operator has them on another plan: only their renewal date still holds. */
        Customer withoutOwnLimits();
    }

    /** Never blocks or fails, and completes within a bounded time.
     *
     * @param id has no values if only its handle is known
     * @param account the one that the call names. It is the id too where an operator asks about an account
     * @param address where the call comes from; {@link Key#SHARED} outside a request
     */
    CompletableFuture<Found> find(Key id, @Nullable Key account, Supplier<Key> address);

    /** The latest answer that this instance has, however old. It asks nobody. */
    default Found known(Key id) {
        return Found.NOBODY;
    }

    /** The latest answer that this instance has about any of the account's clients. */
    default @Nullable Customer latestIn(Key account) {
        return null;
    }

    /** Completes when an {@link Certainty#EXPIRED} answer has been renewed, or has had as long as a first one. */
    default CompletableFuture<Found> renewed(Key id) {
        return CompletableFuture.completedFuture(Found.NOBODY);
    }

    /** The application's record of this client has changed. */
    default void refresh(Key id) {}

    /** The same for all of an account's clients. */
    default void refreshAccount(Key account) {}

    /** Has every instance forget every answer. Those in the store go with the buckets. */
    default void forget() {}
}
