package dev.ratelimit.internal.live;

import dev.ratelimit.internal.support.Threads;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** Keeps the policy current: at once when another instance says so, and by polling in case that is not heard. */
public final class LiveWatcher implements AutoCloseable {

    private static final long POLL_MILLIS = 1000;

    private final LivePolicy policy;
    private final OverrideStore store;
    private final Runnable onFailure;
    private final Thread thread = Threads.daemons("live").newThread(this::watch);
    private final Semaphore news = new Semaphore(0);
    private final CompletableFuture<Void> firstRead = new CompletableFuture<>();
    private boolean unreadable;

    /** Runs {@code onFailure} when the store does not answer; logging that is the breaker's job. */
    public LiveWatcher(LivePolicy policy, OverrideStore store, Runnable onFailure) {
        this.policy = policy;
        this.store = store;
        this.onFailure = onFailure;
        if (store.isShared()) {
            thread.start();
        } else {
            firstRead.complete(null);
        }
    }

    /** Completes once the store has been tried, whatever came of it. */
    public Future<?> firstRead() {
        return firstRead;
    }

    @Override
    public void close() {
        thread.interrupt();
    }

    private void watch() {
        try {
            while (true) {
                read();
                firstRead.complete(null);
                if (news.tryAcquire(POLL_MILLIS, TimeUnit.MILLISECONDS)) {
                    news.drainPermits();
                }
            }
        } catch (InterruptedException closed) {
            Thread.currentThread().interrupt();
        }
    }

    private void read() {
        try {
            policy.refresh();
            unreadable = false;
            store.subscribe(news::release);
        } catch (RedisOverrides.UnreadableException e) {
            if (!unreadable) {
                ChangeLog.unreadable(String.valueOf(e.getMessage()));
            }
            unreadable = true;
        } catch (RuntimeException e) {
            onFailure.run();
        }
    }
}
