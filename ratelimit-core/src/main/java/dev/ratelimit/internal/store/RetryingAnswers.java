package dev.ratelimit.internal.store;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.support.Threads;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;

/** Answers in a store that can be away. Word that one has changed is sent again until the store has it. */
public abstract class RetryingAnswers implements SharedAnswers {

    private static final int MOST_UNSENT = 100_000;

    /** Runs a task after a moment, on a thread that may block. */
    protected final Executor later = Threads.later("answers", 200);

    private final Map<Digest, Runnable> unsent = new ConcurrentHashMap<>();
    private final AtomicBoolean resending = new AtomicBoolean();

    /** Completes with true if the store has noted the change. */
    protected abstract CompletableFuture<Boolean> markChanged(Digest client);

    /** How long a reply is worth waiting for. */
    protected abstract Duration patience();

    protected abstract boolean isClosed();

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // The callback handles both outcomes.
    public final void outdate(Digest client, Runnable ifLate) {
        markChanged(client).whenComplete((marked, failure) -> {
            if ((failure != null || !marked) && unsent.size() < MOST_UNSENT) {
                unsent.put(client, ifLate);
                resendLater();
            }
        });
    }

    private void resend() {
        for (Map.Entry<Digest, Runnable> each : Map.copyOf(unsent).entrySet()) {
            CompletableFuture<Boolean> marked = markChanged(each.getKey());
            if (!Threads.completes(marked, patience().toNanos()) || !marked.join()) {
                break;
            }
            unsent.remove(each.getKey(), each.getValue());
            each.getValue().run();
        }
        resending.set(false);
        resendLater();
    }

    private void resendLater() {
        if (!unsent.isEmpty() && !isClosed() && !resending.getAndSet(true)) {
            later.execute(this::resend);
        }
    }
}
