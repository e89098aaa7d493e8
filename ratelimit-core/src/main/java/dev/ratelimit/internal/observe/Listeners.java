package dev.ratelimit.internal.observe;

import dev.ratelimit.Decision;
import dev.ratelimit.DecisionListener;
import dev.ratelimit.internal.engine.Observer;
import dev.ratelimit.internal.engine.RuleDecision;
import dev.ratelimit.internal.support.SparseLog;
import dev.ratelimit.internal.support.Threads;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Tells the application's {@link DecisionListener} beans, none of which can harm the call. */
public final class Listeners implements Observer {

    private static final ThreadLocal<@Nullable Boolean> TELLING = new ThreadLocal<>();

    private final Supplier<List<DecisionListener>> listeners;
    // A listener may block, which an event loop must not.
    private final Executor offTheLoop = Threads.boundedPool("listeners", 4, 100_000);
    private final SparseLog log = new SparseLog(Listeners.class);

    public Listeners(Supplier<List<DecisionListener>> listeners) {
        this.listeners = listeners;
    }

    @Override
    public void decided(RuleDecision decision) {
        tell(decision);
    }

    /** Also for a decision that no rule made. */
    public void tell(Decision decision) {
        if (!listeners.get().isEmpty()) {
            tellAll(listener -> listener.onDecision(decision));
        }
    }

    @Override
    public void settled(RuleDecision decision, long actualCost) {
        tellAll(listener -> listener.onSettled(decision, actualCost));
    }

    private void tellAll(Consumer<DecisionListener> news) {
        // A listener that calls a limited method is not told of that, or it could call itself without end.
        if (listeners.get().isEmpty() || TELLING.get() != null) {
            return;
        } else if (Threads.isEventLoop()) {
            try {
                offTheLoop.execute(() -> tellAll(news));
            } catch (RejectedExecutionException full) {
                log.failure("The queue for DecisionListeners", full, "They are too slow, and miss decisions.");
            }
            return;
        }
        TELLING.set(true);
        try {
            listeners.get().forEach(listener -> tell(listener, news));
        } finally {
            TELLING.remove();
        }
    }

    private void tell(DecisionListener listener, Consumer<DecisionListener> news) {
        try {
            news.accept(listener);
        } catch (Exception | AssertionError | LinkageError e) {
            log.failure(listener.getClass().getName(), e, "The decision stands.");
        }
    }
}
