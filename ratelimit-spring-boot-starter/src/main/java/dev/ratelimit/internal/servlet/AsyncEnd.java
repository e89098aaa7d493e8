package dev.ratelimit.internal.servlet;

import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;

/** Hears how an async request ends, however often it is restarted. A failure is a timeout or an error, and may come twice. */
record AsyncEnd(Runnable failed, Runnable completed) implements AsyncListener {

    @Override
    public void onComplete(AsyncEvent event) {
        completed.run();
    }

    @Override
    public void onTimeout(AsyncEvent event) {
        failed.run();
    }

    @Override
    public void onError(AsyncEvent event) {
        failed.run();
    }

    @Override
    public void onStartAsync(AsyncEvent event) {
        event.getAsyncContext().addListener(this);
    }
}
