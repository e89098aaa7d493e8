package dev.ratelimit.internal.engine;

import dev.ratelimit.internal.support.Threads;
import dev.ratelimit.internal.support.Waiter;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** For adapters that run a limited call's work on its own thread: the aspect and the bean. */
public final class BlockingCalls {
    // Outside a request, nothing else tells a limited call that it runs inside another.
    private static final ThreadLocal<@Nullable Admission> WORKING = new ThreadLocal<>();

    private BlockingCalls() {}

    /** What a limited call does. */
    public interface Work<E extends Throwable> {
        @Nullable
        Object run() throws E;
    }

    /** The admission of the request, or else of the limited call that this thread is in. */
    public static @Nullable Admission enclosing(@Nullable CurrentRequest request) {
        Admission ofRequest = request == null ? null : request.enclosing();
        return ofRequest != null ? ofRequest : WORKING.get();
    }

    /** Does the work of a call that has been admitted, and ends the call with it. Gives what to return in its place. */
    public static <E extends Throwable> @Nullable Object run(Admission admission, Work<E> work) throws E {
        Admission outer = WORKING.get();
        WORKING.set(admission);
        Object result;
        try {
            result = work.run();
        } catch (Throwable failure) {
            Waiter.join(admission.end(Ending.FAILURE));
            throw failure;
        } finally {
            WORKING.set(outer);
        }
        if (result instanceof CompletionStage<?> stage) {
            return endAfter(stage, admission);
        }
        Waiter.join(admission.end(Ending.SUCCESS));
        return result;
    }

    @SuppressWarnings({"FutureReturnValueIgnored", "unchecked"}) // One future stands for the other.
    private static Object endAfter(CompletionStage<?> stage, Admission admission) {
        // A future tells its latest dependant first, so the caller would call again before this call had ended.
        CompletableFuture<@Nullable Object> afterEnd = new CompletableFuture<>();
        // A caller may need the application's own subclass, but cannot name one of the JDK's.
        boolean replaced = admission.mayGiveBack()
                && stage instanceof CompletableFuture
                && stage.getClass().getName().matches("(java|jdk)\\..*");
        stage.whenComplete((value, failure) -> {
            try {
                Ending ending = failure == null ? Ending.SUCCESS : Ending.FAILURE;
                if (replaced && !Threads.isEventLoop()) {
                    admission.end(ending);
                } else {
                    admission.endWithoutWaiting(ending);
                }
            } finally {
                complete(afterEnd, value, failure);
            }
        });
        if (!replaced) {
            return stage;
        }
        afterEnd.whenComplete(
                (value, failure) -> complete((CompletableFuture<@Nullable Object>) stage, value, failure));
        return afterEnd;
    }

    private static void complete(
            CompletableFuture<@Nullable Object> future, @Nullable Object value, @Nullable Throwable failure) {
        if (failure == null) {
            future.complete(value);
        } else if (failure instanceof CancellationException) {
            future.cancel(true);
        } else {
            future.completeExceptionally(failure);
        }
    }
}
