package dev.ratelimit.internal.support;

import java.time.Clock;
import java.util.concurrent.Executor;

/**
 * Time that an application's test moves by hand. Where there is a bean of this type, the memory store goes by it, and
 * what would run in the background runs on the calling thread.
 */
public interface ManualTime {

    Clock clock();

    /** In place of {@link System#nanoTime}. It rises with every call, so that it tells which of two things came first. */
    long nanoTime();

    /** Runs each task once the clock has been moved on by that much. */
    Executor after(long millis);
}
