package dev.ratelimit.internal.store;

import dev.ratelimit.internal.support.Causes;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** The store did not answer a call. It has no cause, because drivers' messages hold keys and arguments. */
public final class StoreException extends IllegalStateException {

    private static final long serialVersionUID = 1;
    private static final String STALLED = "this application was too slow to read the answer (paused, or short of CPU)";

    private final Kind kind;
    private final boolean overload;
    private final boolean unapplied;
    private final transient @Nullable CompletionStage<List<Reading>> lateAnswer;

    /** What became of the charges of a call that failed. */
    public enum Fate {
        APPLIED,
        UNAPPLIED,
        UNKNOWN
    }

    public enum Kind {
        TIMEOUT,
        QUEUE_FULL,
        ERROR
    }

    /** The reason must be safe to log, such as "the connection was lost". */
    public StoreException(Kind kind, String reason) {
        this(kind, reason, false);
    }

    /** Under overload the store is there, and either it or this JVM merely had no time for the call. */
    public StoreException(Kind kind, String reason, boolean overload) {
        this(kind, reason, overload, false, null);
    }

    private StoreException(
            Kind kind,
            String reason,
            boolean overload,
            boolean unapplied,
            @Nullable CompletionStage<List<Reading>> lateAnswer) {
        super(reason);
        this.lateAnswer = lateAnswer;
        this.kind = kind;
        this.overload = overload;
        this.unapplied = unapplied;
    }

    public static StoreException timeout() {
        return new StoreException(Kind.TIMEOUT, "no answer in time");
    }

    /** The wait ran out through no fault of the store's. */
    public static StoreException stalled() {
        return new StoreException(Kind.TIMEOUT, STALLED, true);
    }

    public static StoreException queueFull() {
        return new StoreException(Kind.QUEUE_FULL, "too many calls are waiting").asUnapplied();
    }

    public static StoreException closed() {
        return new StoreException(Kind.ERROR, "the application is shutting down").asUnapplied();
    }

    /** The store's own exception if there is one in the chain, and otherwise one that names only the type. */
    public static StoreException of(Throwable failure) {
        return Causes.find(failure, StoreException.class).orElseGet(() -> {
            Throwable root = Causes.of(failure).reduce(failure, (outer, inner) -> inner);
            String type = root.getClass().getSimpleName();
            return type.contains("Timeout") ? timeout() : new StoreException(Kind.ERROR, type);
        });
    }

    public Kind kind() {
        return kind;
    }

    public boolean isOverload() {
        return overload;
    }

    public boolean isStall() {
        return STALLED.equals(reason());
    }

    public StoreException asOverload() {
        return new StoreException(kind, reason(), true, unapplied, lateAnswer);
    }

    /** Whether the call surely charged nothing. Otherwise only its reply may have been lost. */
    public boolean isUnapplied() {
        return unapplied;
    }

    public StoreException asUnapplied() {
        return new StoreException(kind, reason(), overload, true, null);
    }

    /** The same failure, of a call that is still under way although nobody waits for it. */
    public StoreException pending(CompletionStage<List<Reading>> answer) {
        return new StoreException(kind, reason(), overload, unapplied, answer);
    }

    /** Known at once, or when the call has been answered after all or has left the queue unsent. */
    public CompletionStage<Fate> fate() {
        if (lateAnswer == null) {
            return CompletableFuture.completedFuture(unapplied ? Fate.UNAPPLIED : Fate.UNKNOWN);
        }
        return lateAnswer
                .thenApply(readings -> Reading.allFit(readings) ? Fate.APPLIED : Fate.UNAPPLIED)
                .exceptionally(failure -> of(failure).unapplied ? Fate.UNAPPLIED : Fate.UNKNOWN);
    }

    public String reason() {
        return String.valueOf(getMessage());
    }

    /** An outage makes one of these per call, and the trace would say nothing. */
    @Override
    public synchronized Throwable fillInStackTrace() {
        return this;
    }
}
