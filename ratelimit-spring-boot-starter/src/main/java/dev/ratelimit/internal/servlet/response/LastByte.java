package dev.ratelimit.internal.servlet.response;

import dev.ratelimit.internal.engine.Admission;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.function.IntConsumer;

/**
 * Ends a request just before its caller has the whole reply, which can be long before the filters return. The caller's
 * next request then finds what this one gives back, on any instance. Only the last byte waits for that, so a slow
 * download keeps its permit.
 */
final class LastByte {

    // Jetty sends a larger write at once, whatever the size of its buffer.
    private static final int MOST_BUFFERED = 8192;

    private final HttpServletRequest request;
    private final HttpServletResponse response;
    private final Admission admission;
    private final IntConsumer endWithStatus;
    private final String method;
    private long declared = -1;
    private long written;
    private boolean flushIsOwed;

    interface Write {
        void run() throws IOException;
    }

    LastByte(HttpServletRequest request, HttpServletResponse response, Admission admission, IntConsumer endWithStatus) {
        this.request = request;
        this.response = response;
        this.admission = admission;
        this.endWithStatus = endWithStatus;
        method = request.getMethod();
    }

    boolean matters() {
        return !admission.hasEnded() && admission.mayGiveBack();
    }

    void beforeLength(long length) {
        declared = length;
        if (length > 0 && written >= length) {
            end();
        }
    }

    /** Writes this many bytes: {@code whole}, or else {@code allButLast} and then {@code last}. */
    void write(int bytes, Write whole, Write allButLast, Write last) throws IOException {
        written += bytes;
        boolean completes = declared >= 0 && written >= declared;
        if (holdsHeaders()
                && (flushIsOwed || completes || written >= Math.min(response.getBufferSize(), MOST_BUFFERED))) {
            flushIsOwed = true;
        } else if (completes && bytes > 0 && matters()) {
            // A server cuts off what goes beyond the length, so the last byte written is not the last one sent.
            boolean exact = written == declared;
            if (exact) {
                allButLast.run();
            }
            end();
            (exact ? last : whole).run();
        } else {
            whole.run();
        }
    }

    void flush(Write flush) throws IOException {
        if (holdsHeaders()) {
            flushIsOwed = true;
            return;
        }
        if (matters() && (declared == 0 || hasNoBody(response.getStatus()))) {
            end();
        }
        flush.run();
    }

    void bodyDropped() {
        written = 0;
        flushIsOwed = false;
    }

    /** Nothing more will be added to the reply. */
    void end() {
        if (matters()) {
            end(response.getStatus());
        }
        if (flushIsOwed) {
            flushIsOwed = false;
            try {
                response.flushBuffer();
            } catch (IOException callerHasGone) {
                // There is nobody left to tell.
            }
        }
    }

    void end(int status) {
        // An upgrade's reply is only the beginning. Under HTTP/2 it answers a CONNECT.
        if (matters() && status != HttpServletResponse.SC_SWITCHING_PROTOCOLS && !method.equals("CONNECT")) {
            endWithStatus.accept(status);
        }
    }

    /**
     * The headers are the whole reply to a HEAD, so they wait for the handler, whose body the server would drop anyway.
     * Were the request ended instead, HEAD would run any number of exports at once. A stream may never end, so it goes.
     */
    private boolean holdsHeaders() {
        return method.equals("HEAD") && matters() && !request.isAsyncStarted();
    }

    private static boolean hasNoBody(int status) {
        return status == HttpServletResponse.SC_NO_CONTENT
                || status == HttpServletResponse.SC_RESET_CONTENT
                || status == HttpServletResponse.SC_NOT_MODIFIED;
    }
}
