package dev.ratelimit.internal.servlet;

import jakarta.servlet.AsyncContext;
import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.springframework.http.HttpHeaders;
import org.springframework.web.util.ContentCachingResponseWrapper;

/**
 * Reads and drops the body of a refused upload, without holding a thread. The container would close the connection
 * instead, and a client that is still sending then sees a broken pipe in place of the refusal.
 */
final class UploadDrain implements ReadListener {

    private static final String DUE = UploadDrain.class.getName();

    /** A smaller body fits in the sockets' buffers, so its sender is not held up. */
    private static final long LEAST_BYTES = 64 * 1024;

    private static final long MOST_BYTES = 128 * 1024 * 1024;
    private static final long MOST_MILLIS = 10_000;

    private final ServletInputStream body;
    private final AsyncContext async;
    private final byte[] buffer = new byte[8192];
    private long dropped;

    /** Keeps whoever writes the refusal from closing the response. */
    private static final class Buffer extends ContentCachingResponseWrapper {
        Buffer(HttpServletResponse response) {
            super(response);
        }
    }

    private UploadDrain(ServletInputStream body, AsyncContext async) {
        this.body = body;
        this.async = async;
    }

    /** What to write a refusal's body to. Pass it to {@link #send} afterwards. */
    static HttpServletResponse bufferIfUpload(HttpServletRequest request, HttpServletResponse response) {
        long length = request.getContentLengthLong();
        boolean large = length < 0
                ? request.getHeader(HttpHeaders.TRANSFER_ENCODING) != null
                : length > LEAST_BYTES && length <= MOST_BYTES;
        return large ? new Buffer(response) : response;
    }

    /** Sends the refusal at once, so that a client that looks for an early answer can stop sending. */
    static void send(HttpServletRequest request, HttpServletResponse written) throws IOException {
        if (written instanceof Buffer buffer && buffer.getContentSize() > 0) {
            ServletResponse response = buffer.getResponse();
            response.getOutputStream().write(buffer.getContentAsByteArray());
            // Only now: Tomcat closes the input as well when a write reaches a length that was declared before it.
            response.setContentLength(buffer.getContentSize());
            response.flushBuffer();
            request.setAttribute(DUE, true);
        }
    }

    /** Call this when the application is done with the request. */
    static void startIfDue(HttpServletRequest request) {
        if (request.getAttribute(DUE) == null || !request.isAsyncSupported() || request.isAsyncStarted()) {
            return;
        }
        try {
            ServletInputStream body = request.getInputStream();
            if (!body.isFinished()) {
                new UploadDrain(body, request.startAsync()).listen();
            }
        } catch (IOException | IllegalStateException goneOrAlreadyRead) {
            // The container deals with what is left.
        }
    }

    private void listen() {
        async.setTimeout(MOST_MILLIS);
        async.addListener(new AsyncEnd(this::stop, () -> {}));
        try {
            body.setReadListener(this);
        } catch (RuntimeException streamOfAWrapperOrMock) {
            stop();
        }
    }

    @Override
    public void onDataAvailable() throws IOException {
        while (dropped <= MOST_BYTES && body.isReady()) {
            int count = body.read(buffer);
            if (count < 0) {
                return;
            }
            dropped += count;
        }
        if (dropped > MOST_BYTES) {
            stop();
        }
    }

    @Override
    public void onAllDataRead() {
        stop();
    }

    @Override
    public void onError(Throwable clientHasGone) {
        stop();
    }

    private void stop() {
        try {
            async.complete();
        } catch (IllegalStateException alreadyComplete) {
            // One broken connection can be reported in several ways.
        }
    }
}
