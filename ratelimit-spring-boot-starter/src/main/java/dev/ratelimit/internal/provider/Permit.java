package dev.ratelimit.internal.provider;

import dev.ratelimit.Decision;
import dev.ratelimit.internal.engine.RuleDecision;
import dev.ratelimit.internal.support.Threads;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The permit of a call that has been answered. Spring closes no response that an outer interceptor drops by throwing,
 * so the permit also goes back when nobody reads the response any more.
 */
public final class Permit {

    private static final Executor IN_A_SECOND = Threads.after(1000);

    // Releasing waits for the store, which the shared timer must not.
    private static final Executor RELEASES = Threads.bestEffort("permits", 4, Integer.MAX_VALUE);

    // A client opens the body at once, but may then take its time over each part.
    private static final int SECONDS_TO_OPEN = 2;
    private static final int SECONDS_BETWEEN_READS = 30;
    private static final int NO_LIMIT = Integer.MAX_VALUE;

    private final Decision turn;
    private final AtomicBoolean released = new AtomicBoolean();
    private final AtomicInteger secondsLeft = new AtomicInteger(SECONDS_TO_OPEN);

    public Permit(Decision turn) {
        this.turn = turn;
        IN_A_SECOND.execute(this::tick);
    }

    /** A decision of the application's own making does not tell. */
    public static boolean mayBeIn(Decision turn) {
        return !(turn instanceof RuleDecision own) || own.charge().limits().hasPermits();
    }

    public void waitsToBeOpened() {
        secondsLeft.set(SECONDS_TO_OPEN);
    }

    /** The provider may take as long as it likes. */
    public void waitsForProvider() {
        secondsLeft.set(NO_LIMIT);
    }

    public void waitsForReader() {
        secondsLeft.set(SECONDS_BETWEEN_READS);
    }

    public void release() {
        if (released.compareAndSet(false, true)) {
            turn.release();
        }
    }

    private void tick() {
        if (!released.get() && secondsLeft.decrementAndGet() > 0) {
            IN_A_SECOND.execute(this::tick);
        } else if (!released.get()) {
            RELEASES.execute(this::release);
        }
    }
}
