package dev.ratelimit.internal.engine;

import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.support.Threads;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Where calls wait for their turn. Each holds a thread, so there are only so many places. */
public final class WaitingRoom implements AutoCloseable {

    private static final long LOOK_EVERY_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private final Places all;
    private final Places onServerThreads;
    private final ServerThreads server;
    private final @Nullable Timer timer;
    private final CompletableFuture<Void> closed = new CompletableFuture<>();

    /** The web server's pool, of which half must stay free for requests that do not wait. */
    public record ServerThreads(int count, BooleanSupplier includeCurrent) {
        public static final ServerThreads NONE = new ServerThreads(0, () -> false);
    }

    /** Runs a task later, on a clock that is not the real one. */
    public interface Timer {
        void after(long millis, Runnable task);
    }

    /** For one rule, and no web server. */
    public WaitingRoom(int places) {
        this(places, () -> 1, ServerThreads.NONE);
    }

    public WaitingRoom(int places, LongSupplier rulesThatWait, ServerThreads server) {
        this(places, rulesThatWait, server, null);
    }

    /** With a timer nobody sleeps: a call goes on at once, and its place stays taken until its turn. */
    public WaitingRoom(int places, LongSupplier rulesThatWait, ServerThreads server, @Nullable Timer timer) {
        this.server = server;
        this.timer = timer;
        all = new Places(places, rulesThatWait);
        onServerThreads = new Places(server.count() / 2, rulesThatWait);
    }

    synchronized boolean hasPlace(RuleCharge charge) {
        return needed().stream().allMatch(places -> places.admit(charge));
    }

    /**
     * Refuses if there is no place or the caller leaves, and is unavailable once closed. Otherwise waits the whole time,
     * even if interrupted: going on early would be a way past the limit.
     */
    Outcome await(RuleCharge charge, long millis, BooleanSupplier callerHasLeft) {
        if (!enter(charge)) {
            return Outcome.REFUSED;
        }
        if (timer != null) {
            timer.after(millis, () -> leave(charge));
            return Outcome.ALLOWED;
        }
        try {
            long turn = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(millis);
            do {
                if (Threads.completes(closed, Math.min(turn - System.nanoTime(), LOOK_EVERY_NANOS))) {
                    return Outcome.UNAVAILABLE;
                } else if (callerHasLeft.getAsBoolean()) {
                    return Outcome.REFUSED;
                }
            } while (turn - System.nanoTime() > 0);
            return Outcome.ALLOWED;
        } finally {
            leave(charge);
        }
    }

    public synchronized int waiting() {
        return all.taken();
    }

    /** Sends away everyone who waits, now or later. */
    @Override
    public void close() {
        closed.complete(null);
    }

    private synchronized boolean enter(RuleCharge charge) {
        if (!hasPlace(charge)) {
            return false;
        }
        needed().forEach(places -> places.take(charge));
        return true;
    }

    private synchronized void leave(RuleCharge charge) {
        needed().forEach(places -> places.free(charge));
    }

    private List<Places> needed() {
        return server.includeCurrent().getAsBoolean() ? List.of(all, onServerThreads) : List.of(all);
    }
}
