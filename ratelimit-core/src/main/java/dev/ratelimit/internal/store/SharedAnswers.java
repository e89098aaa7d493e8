package dev.ratelimit.internal.store;

import dev.ratelimit.internal.key.Digest;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** Where instances share the lookup's last answer about each client and account, as text. Nothing here blocks or throws. */
public interface SharedAnswers {
    /** For an instance that is alone. */
    SharedAnswers NONE = new SharedAnswers() {};

    /** The text is empty if there is no answer, but the client has a month. The second age is that of the application's last word that the record has changed. */
    record Stored(String text, long ageMillis, @Nullable Long changeAgeMillis) {

        public boolean outdated() {
            return changeAgeMillis != null && changeAgeMillis <= ageMillis;
        }
    }

    /** Empty if the client has neither an answer nor one of these months, or if the store does not answer. */
    default CompletableFuture<Optional<Stored>> read(Digest client, List<String> months) {
        return CompletableFuture.completedFuture(Optional.empty());
    }

    /** Unless a later answer is there. Empty text says that the id is nobody's. */
    default Future<?> write(Digest client, String text, long ageMillis) {
        return CompletableFuture.completedFuture(null);
    }

    /** Notes that the application's record has changed. Completes with true if the store has done so. */
    default CompletableFuture<Boolean> outdate(Digest client) {
        return CompletableFuture.completedFuture(true);
    }

    /** Sets what runs, on a thread that may block, when the store has lost its answers. */
    default void onLoss(Runnable action) {}
}
