package dev.ratelimit.internal.engine;

import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.caller.Call;
import java.lang.reflect.Method;
import org.jspecify.annotations.Nullable;

/** The HTTP request behind a method call, in terms that need no servlet class. */
public interface CurrentRequest {

    /** Finds the request that the current thread serves, if any. */
    @FunctionalInterface
    interface Finder {

        @Nullable
        CurrentRequest find();
    }

    Call call();

    default Origin origin() {
        return Origin.of(call().knownKeys());
    }

    boolean exempt();

    /** Whether operators' bans have been held against the caller already, or do not apply to them. */
    default boolean isPastBans() {
        return false;
    }

    /** The request's admission, for what its handler owes before the arguments are read. Null if it has none. */
    default @Nullable Admission admissionBeforeArguments() {
        return null;
    }

    /** The request's admission, for the limited calls inside it. Null if it has none. */
    default @Nullable Admission enclosing() {
        return null;
    }

    /** What {@link Admission#shown} gives has changed, and the handler may have the response's body in hand already. */
    default void updateHeaders() {}

    /** Whether {@link #admissionBeforeArguments} was used for the present handler. */
    default boolean chargedBeforeArguments() {
        return false;
    }

    /** What a method throws when it is refused in this request. */
    default RateLimitExceededException exception(Decision refusal) {
        return new RateLimitExceededException(refusal);
    }

    /** The request's admission if this method is its handler. Any other method opens its own. */
    @Nullable
    Admission admissionOfHandler(Method method, Class<?> targetClass);
}
