package dev.ratelimit.internal.support;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/** Background threads, and waiting that an interrupt does not cut short. */
public final class Threads {

    private static final long SLICE_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

    private static final List<Class<?>> EVENT_LOOPS = Stream.of(
                    "io.netty.util.concurrent.FastThreadLocalThread", "reactor.core.scheduler.NonBlocking")
            .flatMap(Threads::ifPresent)
            .toList();

    private static final ScheduledExecutorService TIMER = timer("timer");

    private Threads() {}

    public static ThreadFactory daemons(String name) {
        AtomicInteger made = new AtomicInteger();
        return task -> {
            Thread thread = new Thread(task, "ratelimit-" + name + "-" + made.incrementAndGet());
            thread.setDaemon(true);
            return thread;
        };
    }

    /** The one timer that all share, for tasks that never block. Work that may block belongs to a {@link Poller}. */
    public static ScheduledExecutorService timer() {
        return TIMER;
    }

    /** Runs each task on the shared {@link #timer()} after a delay. */
    @SuppressWarnings("FutureReturnValueIgnored") // An executor has nobody to give it to.
    public static Executor after(long millis) {
        return task -> TIMER.schedule(task, millis, TimeUnit.MILLISECONDS);
    }

    /** Runs each task after a delay, on a thread that it may block. The thread ends as soon as it is idle. */
    public static Executor later(String name, long millis) {
        return CompletableFuture.delayedExecutor(millis, TimeUnit.MILLISECONDS, bestEffort(name, 1, Integer.MAX_VALUE));
    }

    /** A pool that has no threads while idle and refuses work once its queue is full. */
    public static ExecutorService boundedPool(String name, int threads, int queue) {
        return pool(name, threads, queue, TimeUnit.MINUTES.toSeconds(1));
    }

    /** A pool for work that may be dropped. It needs no closing, because its threads end as soon as they are idle. */
    public static ExecutorService bestEffort(String name, int threads, int queue) {
        ThreadPoolExecutor pool = pool(name, threads, queue, 1);
        pool.setRejectedExecutionHandler(new ThreadPoolExecutor.DiscardPolicy());
        return pool;
    }

    private static ThreadPoolExecutor pool(String name, int threads, int queue, long idleSeconds) {
        ThreadPoolExecutor pool = new ThreadPoolExecutor(
                threads, threads, idleSeconds, TimeUnit.SECONDS, new LinkedBlockingQueue<>(queue), daemons(name));
        pool.allowCoreThreadTimeOut(true);
        return pool;
    }

    /** Waits even if interrupted, and keeps the interrupt status: an interrupt must not be a way past a limit. */
    public static <T> T await(Future<T> future, long nanos) throws ExecutionException, TimeoutException {
        long deadline = System.nanoTime() + nanos;
        boolean interrupted = false;
        try {
            while (true) {
                try {
                    return future.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
                } catch (InterruptedException e) {
                    interrupted = true;
                }
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** Whether the current thread is Netty's or Reactor's, and so serves many calls that a wait would hold up. */
    public static boolean isEventLoop() {
        for (int i = 0; i < EVENT_LOOPS.size(); i++) {
            if (EVENT_LOOPS.get(i).isInstance(Thread.currentThread())) {
                return true;
            }
        }
        return false;
    }

    /** A timer that has no thread while idle, and so needs no closing. */
    public static ScheduledExecutorService timer(String name) {
        ScheduledThreadPoolExecutor timer = new ScheduledThreadPoolExecutor(1, daemons(name));
        timer.setKeepAliveTime(1, TimeUnit.SECONDS);
        timer.allowCoreThreadTimeOut(true);
        timer.setRemoveOnCancelPolicy(true);
        return timer;
    }

    /** Like {@link #completes}, but pauses of this JVM do not count, and the wait also ends once it is hopeless. */
    public static boolean completesWhileRunning(Future<?> future, long nanos, BooleanSupplier hopeless) {
        // However long a pause is, it uses up one slice.
        for (long left = nanos; left > 0 && !future.isDone() && !hopeless.getAsBoolean(); left -= SLICE_NANOS) {
            completes(future, SLICE_NANOS);
        }
        return completes(future, 0);
    }

    /** Whether the future completed normally in time. */
    public static boolean completes(Future<?> future, long nanos) {
        try {
            await(future, nanos);
            return true;
        } catch (ExecutionException | TimeoutException e) {
            return false;
        }
    }

    private static Stream<Class<?>> ifPresent(String type) {
        try {
            return Stream.of(Class.forName(type, false, Threads.class.getClassLoader()));
        } catch (ClassNotFoundException | LinkageError absent) {
            return Stream.empty();
        }
    }
}
