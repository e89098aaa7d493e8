package dev.ratelimit.internal.servlet;

import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.support.Threads;
import jakarta.servlet.http.HttpServletRequest;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import org.springframework.http.HttpHeaders;

/**
 * Upgraded connections, such as WebSockets, whose requests end when they close. No listener hears of every close, so
 * one thread looks, for as long as there are any.
 */
final class Upgrades {

    private static final long LOOK_EVERY_MILLIS = 50;
    private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final Set<Upgrade> open = ConcurrentHashMap.newKeySet();
    private final AtomicBoolean scheduled = new AtomicBoolean();
    private final Executor later = Threads.later("upgrades", LOOK_EVERY_MILLIS);

    private record Upgrade(
            Key address, BooleanSupplier closed, Runnable end, AtomicBoolean ending, CompletableFuture<Void> ended) {}

    void endOnClose(Key address, BooleanSupplier closed, Runnable end) {
        open.add(new Upgrade(address, closed, end, new AtomicBoolean(), new CompletableFuture<>()));
        schedule();
    }

    /** For a caller who connects again before the next look. */
    void beforeRequest(HttpServletRequest request, Call call) {
        if (!open.isEmpty() && request.getHeader(HttpHeaders.UPGRADE) != null) {
            open.stream()
                    .filter(upgrade -> upgrade.address().equals(call.address()))
                    .forEach(this::endIfClosed);
        }
    }

    private void endIfClosed(Upgrade upgrade) {
        if (!upgrade.closed().getAsBoolean()) {
            return;
        } else if (!upgrade.ending().compareAndSet(false, true)) {
            Threads.completes(upgrade.ended(), PATIENCE_NANOS);
            return;
        }
        try {
            upgrade.end().run();
        } finally {
            open.remove(upgrade);
            upgrade.ended().complete(null);
        }
    }

    private void schedule() {
        if (!open.isEmpty() && scheduled.compareAndSet(false, true)) {
            later.execute(() -> {
                try {
                    open.forEach(this::endIfClosed);
                } finally {
                    scheduled.set(false);
                    schedule();
                }
            });
        }
    }
}
