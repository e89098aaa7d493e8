package dev.ratelimit.internal.store;

import dev.ratelimit.internal.key.Digest;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;

/** Where instances share the lookup's last answer about each client, as text. Nothing here blocks or throws. */
public interface SharedAnswers {
    /** For an instance that is alone. */
    SharedAnswers NONE = new SharedAnswers() {};

    /** It is outdated if the application has said since that the client's record has changed. */
    record Stored(String text, long ageMillis, boolean outdated) {}

    /** Empty if there is none, or if the store does not answer. */
    default CompletableFuture<Optional<Stored>> read(Digest client) {
        return CompletableFuture.completedFuture(Optional.empty());
    }

    /** Unless a later answer is there. Empty text says that the id is nobody's. */
    default Future<?> write(Digest client, String text, long ageMillis) {
        return CompletableFuture.completedFuture(null);
    }

    default void outdate(Digest client) {}

    /** Sets what runs, on a thread that may block, when the store has lost its answers. */
    default void onLoss(Runnable action) {}
}
