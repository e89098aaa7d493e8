package dev.ratelimit.internal.aspect;

import dev.ratelimit.internal.engine.BlockingCalls;
import org.jspecify.annotations.Nullable;

/** Tells the advice on a WebFlux handler that returns a plain value, and so cannot see its request, that it has been paid for. */
final class PaidHandler {

    private static final ThreadLocal<@Nullable LimitedMethod> NEXT = new ThreadLocal<>();

    private PaidHandler() {}

    static @Nullable Object call(LimitedMethod handler, BlockingCalls.Work<Throwable> throughItsProxy)
            throws Throwable {
        NEXT.set(handler);
        try {
            return throughItsProxy.run();
        } finally {
            NEXT.remove();
        }
    }

    /** True only once, since the handler may be called again from inside itself. */
    static boolean claim(LimitedMethod method) {
        if (!method.mapped() || !method.equals(NEXT.get())) {
            return false;
        }
        NEXT.remove();
        return true;
    }
}
