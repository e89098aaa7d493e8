package dev.ratelimit.compatibility;

import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import reactor.blockhound.BlockHound;

/** Fails a test in which the limiter blocked an event loop. What Spring and the application do there is their own affair. */
final class Hound implements BeforeAllCallback, AfterEachCallback {

    private static final Queue<Error> CAUGHT = new ConcurrentLinkedQueue<>();

    // A lock held for a few instructions, a line in the log, and a class's first use wait for no store, lookup or turn.
    private static final String BRIEF = ".*(ReentrantLock\\.lock|ch\\.qos\\.logback|<clinit>|ClassLoader\\.).*";

    static {
        BlockHound.install(builder -> builder.blockingMethodCallback(method -> {
            Error call = new Error("Blocked in " + method);
            List<String> frames = Stream.of(call.getStackTrace())
                    .map(StackTraceElement::toString)
                    .toList();
            boolean ours = frames.stream()
                    .filter(
                            frame -> !frame.matches(
                                    "(java\\.base/|reactor\\.blockhound|org\\.redisson|io\\.netty|dev\\.ratelimit\\.compatibility\\.Hound).*"))
                    .limit(1)
                    .anyMatch(frame -> frame.startsWith("dev.ratelimit."));
            if (ours && frames.stream().noneMatch(frame -> frame.matches(BRIEF))) {
                CAUGHT.add(call);
            }
        }));
    }

    static List<Error> takeCaught() {
        List<Error> caught = new ArrayList<>();
        for (Error next = CAUGHT.poll(); next != null; next = CAUGHT.poll()) {
            caught.add(next);
        }
        return caught;
    }

    @Override
    public void beforeAll(ExtensionContext tests) {
        // Other classes may block on purpose.
        CAUGHT.clear();
    }

    @Override
    public void afterEach(ExtensionContext test) {
        for (Error call : takeCaught()) {
            throw call;
        }
    }
}
