package dev.ratelimit.internal.servlet;

import jakarta.servlet.AsyncContext;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.ServletContext;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletRequestWrapper;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Follows a request into its {@link AsyncContext}. The plain {@code startAsync()} leads past every wrapper of the
 * response, and Jetty tells listeners of {@code complete()} only after the caller has the reply.
 */
final class AsyncRequest extends HttpServletRequestWrapper {

    private final LimitedResponse response;
    private volatile @Nullable Context context;

    private AsyncRequest(ServletRequest request, LimitedResponse response) {
        super((HttpServletRequest) request);
        this.response = response;
    }

    /** Goes beneath the application's own wrappers, to whose class it may cast the request. */
    static HttpServletRequest wrap(HttpServletRequest request, LimitedResponse response) {
        if (!(request instanceof ServletRequestWrapper outermost)) {
            return new AsyncRequest(request, response);
        }
        ServletRequestWrapper innermost = outermost;
        while (innermost.getRequest() instanceof ServletRequestWrapper next) {
            innermost = next;
        }
        innermost.setRequest(new AsyncRequest(innermost.getRequest(), response));
        return request;
    }

    @Override
    public AsyncContext startAsync() {
        AsyncContext started = super.startAsync();
        response.writeHeaders();
        return response.endsBeforeLastByte() ? follow(started, response.around(started.getResponse())) : started;
    }

    @Override
    public AsyncContext startAsync(ServletRequest request, ServletResponse given) {
        AsyncContext started = super.startAsync(request, given);
        return response.endsBeforeLastByte() ? follow(started, null) : started;
    }

    @Override
    public AsyncContext getAsyncContext() {
        AsyncContext current = super.getAsyncContext();
        Context followed = context;
        return followed != null && followed.real.equals(current) ? followed : current;
    }

    private AsyncContext follow(AsyncContext started, @Nullable LimitedResponse original) {
        Context followed = new Context(started, original);
        context = followed;
        return followed;
    }

    private final class Context implements AsyncContext {

        private final AsyncContext real;
        private final @Nullable LimitedResponse original;

        Context(AsyncContext real, @Nullable LimitedResponse original) {
            this.real = real;
            this.original = original;
        }

        @Override
        public void complete() {
            (original != null ? original : response).end();
            real.complete();
        }

        @Override
        public ServletResponse getResponse() {
            // Asked in any case, because it throws once the request is over.
            ServletResponse given = real.getResponse();
            return original != null ? original : given;
        }

        @Override
        public ServletRequest getRequest() {
            return real.getRequest();
        }

        @Override
        public boolean hasOriginalRequestAndResponse() {
            return real.hasOriginalRequestAndResponse();
        }

        @Override
        public void dispatch() {
            real.dispatch();
        }

        @Override
        public void dispatch(String path) {
            real.dispatch(path);
        }

        @Override
        public void dispatch(ServletContext target, String path) {
            real.dispatch(target, path);
        }

        @Override
        public void start(Runnable work) {
            real.start(work);
        }

        @Override
        public void addListener(AsyncListener listener) {
            real.addListener(new Listener(listener, this));
        }

        @Override
        public void addListener(AsyncListener listener, ServletRequest request, ServletResponse given) {
            real.addListener(new Listener(listener, this), request, given);
        }

        @Override
        public <T extends AsyncListener> T createListener(Class<T> type) throws ServletException {
            return real.createListener(type);
        }

        @Override
        public void setTimeout(long millis) {
            real.setTimeout(millis);
        }

        @Override
        public long getTimeout() {
            return real.getTimeout();
        }
    }

    /** Its events name the context that the application was given, which it may keep in a set of waiting callers. */
    private record Listener(AsyncListener real, AsyncContext context) implements AsyncListener {

        @Override
        public void onComplete(AsyncEvent event) throws IOException {
            real.onComplete(ours(event));
        }

        @Override
        public void onTimeout(AsyncEvent event) throws IOException {
            real.onTimeout(ours(event));
        }

        @Override
        public void onError(AsyncEvent event) throws IOException {
            real.onError(ours(event));
        }

        @Override
        public void onStartAsync(AsyncEvent event) throws IOException {
            real.onStartAsync(event);
        }

        private AsyncEvent ours(AsyncEvent event) {
            return new AsyncEvent(
                    context, event.getSuppliedRequest(), event.getSuppliedResponse(), event.getThrowable());
        }
    }
}
