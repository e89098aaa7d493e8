package dev.ratelimit.internal.reactor;

import dev.ratelimit.internal.support.Waiter;
import java.lang.reflect.Method;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;
import reactor.core.scheduler.Schedulers;

/**
 * Waits for a subscriber. Unless that may block, it holds no thread, and goes on where it was: on the same event loop, or
 * else on a thread of the same kind. So the application's code never runs on a thread of the store's.
 *
 * @param cancelled gives what completes when the subscriber of the present step has gone
 */
public record SubscribersWaiter(BooleanSupplier mayBlock, Supplier<CompletableFuture<?>> cancelled) implements Waiter {

    // By name, since Netty is optional. It has no other way to say which loop a thread runs.
    private static final String LOOPS = "io.netty.util.internal.ThreadExecutorMap";
    private static final @Nullable Method CURRENT_LOOP = ClassUtils.isPresent(LOOPS, Waiter.class.getClassLoader())
            ? ClassUtils.getStaticMethod(
                    ClassUtils.resolveClassName(LOOPS, Waiter.class.getClassLoader()), "currentExecutor")
            : null;

    @Override
    public <T> CompletableFuture<T> resume(CompletableFuture<T> pending) {
        return pending.isDone() ? pending : here().resume(pending);
    }

    @Override
    public CompletableFuture<Boolean> sleep(long millis, CompletableFuture<?> cutShort, Runnable leave) {
        return here().sleep(millis, cutShort, leave);
    }

    @Override
    public boolean blocks() {
        return mayBlock.getAsBoolean();
    }

    @Override
    public void send(Runnable sending) {
        Executor loop = blocks() ? null : currentLoop();
        try {
            (loop != null ? loop : (Executor) Runnable::run).execute(sending);
        } catch (RejectedExecutionException shuttingDown) {
            sending.run();
        }
    }

    private Waiter here() {
        CompletableFuture<?> gone = cancelled.get();
        if (blocks()) {
            return Waiter.blocking(gone::isDone);
        }
        Executor loop = currentLoop();
        if (loop != null) {
            return Waiter.resumingOn(loop, gone);
        }
        return Waiter.resumingOn(
                (Schedulers.isInNonBlockingThread() ? Schedulers.parallel() : Schedulers.boundedElastic())::schedule,
                gone);
    }

    private static @Nullable Executor currentLoop() {
        return CURRENT_LOOP == null ? null : (Executor) ReflectionUtils.invokeMethod(CURRENT_LOOP, null);
    }
}
