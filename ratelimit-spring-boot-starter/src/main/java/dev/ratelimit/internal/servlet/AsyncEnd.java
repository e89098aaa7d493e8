package dev.ratelimit.internal.servlet;

import dev.ratelimit.Decision;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;

/** Ends an async request once: when it completes, or when its response breaks off, of which Jetty tells no listener. */
final class AsyncEnd implements AsyncListener {

    private final LimitedRequest limited;
    private final LimitedResponse response;
    private final AtomicBoolean ended = new AtomicBoolean();

    private AsyncEnd(LimitedRequest limited, LimitedResponse response) {
        this.limited = limited;
        this.response = response;
    }

    static void await(AsyncContext context, LimitedRequest limited, LimitedResponse response) {
        AsyncEnd listener = new AsyncEnd(limited, response);
        context.addListener(listener);
        response.whenBrokenOff(listener::end);
    }

    @Override
    public void onComplete(AsyncEvent event) {
        end();
    }

    @Override
    public void onTimeout(AsyncEvent event) {
        failed();
    }

    @Override
    public void onError(AsyncEvent event) {
        failed();
    }

    @Override
    public void onStartAsync(AsyncEvent event) {
        event.getAsyncContext().addListener(this);
    }

    /** The server may now answer by itself, where no wrapper sees the last byte. */
    private void failed() {
        limited.failed();
        Optional.ofNullable(limited.admission().decision()).ifPresent(Decision::release);
    }

    private void end() {
        int status = response.getStatus();
        if (ended.compareAndSet(false, true)) {
            limited.end(status);
        }
    }
}
