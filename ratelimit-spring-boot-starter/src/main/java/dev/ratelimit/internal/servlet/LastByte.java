package dev.ratelimit.internal.servlet;

import dev.ratelimit.internal.engine.Request;
import dev.ratelimit.internal.support.Waiter;
import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.WriteListener;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;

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
    private final Request limited;
    private final String method;
    private long declared = -1;
    private long written;
    private boolean flushIsOwed;

    interface Write {
        void run() throws IOException;
    }

    LastByte(HttpServletRequest request, HttpServletResponse response, Request limited) {
        this.request = request;
        this.response = response;
        this.limited = limited;
        method = request.getMethod();
    }

    private boolean matters() {
        return !limited.admission().hasEnded() && limited.admission().mayGiveBack();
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
        } else if (completes && matters()) {
            // A server cuts off what goes beyond the length, so the last byte written is not the last one sent.
            // And Tomcat sends an empty reply at the first write, even of nothing.
            boolean exact = written == declared && bytes > 0;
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
            Waiter.join(limited.end(status));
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

    /**
     * A response's body that looks out for its {@link LastByte}, and reports a failed write, which is the only sign that
     * the caller of a stream has gone.
     */
    static final class WatchedStream extends ServletOutputStream {

        private final ServletOutputStream body;
        private final String charset;
        private final LastByte lastByte;
        private final Runnable onFailure;
        private volatile boolean nonBlocking;

        WatchedStream(ServletOutputStream body, String charset, LastByte lastByte, Runnable onFailure) {
            this.body = body;
            this.charset = charset;
            this.lastByte = lastByte;
            this.onFailure = onFailure;
        }

        private void watch(Write write) throws IOException {
            try {
                write.run();
            } catch (IOException e) {
                onFailure.run();
                throw e;
            }
        }

        @Override
        public void write(int oneByte) throws IOException {
            writeWhole(1, () -> body.write(oneByte));
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            Write whole = () -> body.write(bytes, offset, length);
            if (nonBlocking) {
                // A second write would have to wait until the stream is ready again.
                writeWhole(length, whole);
                return;
            }
            int most = length - 1;
            watch(() -> lastByte.write(
                    length, whole, () -> body.write(bytes, offset, most), () -> body.write(bytes, offset + most, 1)));
        }

        /** Jetty prints in the response's charset, where the inherited method knows only ISO-8859-1. */
        @Override
        public void print(String text) throws IOException {
            writeWhole(lastByte.matters() ? String.valueOf(text).getBytes(charset).length : 0, () -> body.print(text));
        }

        @Override
        public void flush() throws IOException {
            watch(() -> lastByte.flush(body::flush));
        }

        @Override
        public void close() throws IOException {
            lastByte.end();
            watch(body::close);
        }

        @Override
        public boolean isReady() {
            return body.isReady();
        }

        @Override
        public void setWriteListener(WriteListener listener) {
            nonBlocking = true;
            body.setWriteListener(listener);
        }

        private void writeWhole(int bytes, Write write) throws IOException {
            watch(() -> lastByte.write(bytes, write, () -> {}, write));
        }
    }

    /** A response's text, which looks out for its {@link LastByte}. */
    static final class WatchedWriter extends Writer {

        private final PrintWriter body;
        private final String charset;
        private final LastByte lastByte;

        private WatchedWriter(PrintWriter body, String charset, LastByte lastByte) {
            this.body = body;
            this.charset = charset;
            this.lastByte = lastByte;
        }

        static PrintWriter around(PrintWriter body, String charset, LastByte lastByte) {
            return new PrintWriter(new WatchedWriter(body, charset, lastByte)) {
                @Override
                public boolean checkError() {
                    return body.checkError();
                }
            };
        }

        @Override
        public void write(char[] chars, int offset, int length) throws IOException {
            String text = new String(chars, offset, length);
            int last = text.isEmpty() ? 0 : text.offsetByCodePoints(length, -1);
            lastByte.write(
                    text.getBytes(charset).length,
                    () -> body.write(text),
                    () -> body.write(text, 0, last),
                    () -> body.write(text, last, length - last));
        }

        @Override
        public void flush() throws IOException {
            lastByte.flush(body::flush);
        }

        @Override
        public void close() {
            lastByte.end();
            body.close();
        }
    }
}
