package dev.ratelimit.internal.live;

import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.layers.StoreState;
import dev.ratelimit.internal.support.Notices;
import dev.ratelimit.internal.support.Poller;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/**
 * Keeps the policy current: at once when another instance says so, and by polling in case that notice is lost. An
 * instance that is idle and gets its notices polls only now and then.
 */
public final class LiveWatcher implements AutoCloseable {

    private static final Logger LOG = LoggerFactory.getLogger(LiveWatcher.class);
    private static final long POLL_MILLIS = 1000;
    private static final int IDLE_POLLS_SKIPPED = 30;
    private static final String NEVER_READ = "This instance has no live overrides, because it has not read them yet";

    private final LiveEditor editor;
    private final LivePolicy policy;
    private final Notices notices;
    private final Runnable onFailure;
    private final Supplier<StoreState> storeState;
    private final Poller poller = new Poller("live", this::poll);
    private final CompletableFuture<Void> firstRead = new CompletableFuture<>();
    private boolean current;
    private int skipped;
    private int failures;
    private @Nullable Level logged;
    private volatile @Nullable String problem;

    /** A failed read runs {@code onFailure}, which alerts the circuit breaker. {@code storeState} is its verdict. */
    public LiveWatcher(
            LiveEditor editor,
            LivePolicy policy,
            Notices notices,
            Runnable onFailure,
            Supplier<StoreState> storeState) {
        this.editor = editor;
        this.policy = policy;
        this.notices = notices;
        this.onFailure = onFailure;
        this.storeState = storeState;
        if (editor.isShared()) {
            notices.on(OverrideStore.CHANGED, text -> poller.wake());
            notices.onGap(poller::wake);
            poller.start();
        } else {
            firstRead.complete(null);
        }
    }

    /** Completes once the store has been tried, whatever came of it. */
    public Future<?> firstRead() {
        return firstRead;
    }

    /** Why this instance lacks the latest live entries, if it does. */
    public @Nullable String problem() {
        return firstRead.isDone() ? problem : NEVER_READ;
    }

    @Override
    public void close() {
        poller.close();
    }

    private long poll(boolean told) {
        policy.endWhatIsDue();
        // A connection can die in silence, so only an instance that is idle relies on notices.
        if (told || !current || policy.wasUsed() || !notices.areArriving() || skipped++ == IDLE_POLLS_SKIPPED) {
            skipped = 0;
            current = read();
            firstRead.complete(null);
        }
        return POLL_MILLIS;
    }

    private boolean read() {
        try {
            editor.refresh();
            if (logged != null) {
                LOG.info("The live overrides can be read again, and are in force.");
            }
            problem = null;
            logged = null;
            failures = 0;
            return true;
        } catch (RuntimeException e) {
            if (poller.isRunning()) {
                failed(StoreException.of(e));
            }
            return false;
        }
    }

    /** An outage has the breaker's warning. One failure may be the first sign of an outage, so it takes two to warn. */
    private void failed(StoreException failure) {
        onFailure.run();
        StoreState state = storeState.get();
        boolean hasRead = editor.hasRead();
        failures = (hasRead ? state != StoreState.UP : state.isOpen()) ? 0 : failures + 1;
        if (failures > 1 || !hasRead) {
            problem = (hasRead ? "Keeping the last good live overrides" : NEVER_READ) + ": " + failure.getMessage();
        }
        if (failures > 1 && logged != Level.WARN) {
            log(Level.WARN);
        } else if (!hasRead && state == StoreState.DOWN && logged == null) {
            log(Level.INFO);
        }
    }

    private void log(Level level) {
        LOG.atLevel(level).log("{}.", problem);
        logged = level;
    }
}
