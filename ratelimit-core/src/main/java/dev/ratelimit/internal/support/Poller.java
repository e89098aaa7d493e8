package dev.ratelimit.internal.support;

import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** Repeats a task that may block, on a daemon thread: after the delay that the task asks for, or at once when woken. */
public final class Poller implements AutoCloseable {

    private static final SparseLog LOG = new SparseLog(Poller.class);
    private static final long AFTER_FAILURE_MILLIS = 1000;

    private final Thread thread;
    private final Semaphore wakeUps = new Semaphore(0);
    private volatile boolean closed;

    /** One round of the work. */
    public interface Task {
        /** Gives the milliseconds until the next round. */
        long run(boolean woken) throws InterruptedException;
    }

    public Poller(String name, Task task) {
        thread = Threads.daemons(name).newThread(() -> repeat(task));
    }

    public void start() {
        thread.start();
    }

    /** Never blocks. However often it is called during a round, one more follows. */
    public void wake() {
        if (wakeUps.availablePermits() == 0) {
            wakeUps.release();
        }
    }

    public boolean isRunning() {
        return !closed && thread.isAlive();
    }

    /** Interrupts a round that is under way, and does not wait for it. */
    @Override
    public void close() {
        closed = true;
        thread.interrupt();
    }

    private void repeat(Task task) {
        try {
            boolean woken = false;
            while (!closed) {
                woken = wakeUps.tryAcquire(runOnce(task, woken), TimeUnit.MILLISECONDS);
                woken |= wakeUps.drainPermits() > 0;
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private long runOnce(Task task, boolean woken) throws InterruptedException {
        try {
            return task.run(woken);
        } catch (RuntimeException e) {
            LOG.failure(thread.getName(), e, "It tries again.");
            return AFTER_FAILURE_MILLIS;
        }
    }
}
