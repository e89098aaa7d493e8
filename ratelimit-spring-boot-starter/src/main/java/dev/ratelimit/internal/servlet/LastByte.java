package dev.ratelimit.internal.servlet;

import dev.ratelimit.internal.engine.Request;
import dev.ratelimit.internal.support.Waiter;
import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.WriteListener;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpServletResponseWrapper;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/**
 * Ends a request just before its caller has the whole reply, which can be long before the filters return. The caller's
 * next request then finds what this one gives back, on any instance. Only the last byte waits for that, so a slow
 * download keeps its permit. It also reports a failed write, which is the only sign that the caller of a stream has gone.
 */
final class LastByte extends HttpServletResponseWrapper {

    // Jetty sends a larger write at once, whatever the size of its buffer.
    private static final int MOST_BUFFERED = 8192;

    private final HttpServletRequest request;

    private final Request limited;
    private final Runnable onFailure;
    private final String method;
    private long declared = -1;
    private long written;
    private boolean flushIsOwed;

    private interface Write {
        void run() throws IOException;
    }

    LastByte(HttpServletRequest request, HttpServletResponse response, Request limited, Runnable onFailure) {
        super(response);
        this.request = request;
        this.onFailure = onFailure;
        this.limited = limited;
        method = request.getMethod();
    }

    @Override
    public ServletOutputStream getOutputStream() throws IOException {
        ServletOutputStream body = super.getOutputStream();
        return matters() || request.isAsyncStarted() ? new WatchedStream(body) : body;
    }

    @Override
    public PrintWriter getWriter() throws IOException {
        PrintWriter body = super.getWriter();
        return !matters()
                ? body
                : new PrintWriter(new WatchedWriter(body)) {
                    @Override
                    public boolean checkError() {
                        return body.checkError();
                    }
                };
    }

    @Override
    public void flushBuffer() throws IOException {
        watch(() -> flush(super::flushBuffer));
    }

    @Override
    public void setContentLength(int length) {
        beforeLength(length);
        super.setContentLength(length);
    }

    @Override
    public void setContentLengthLong(long length) {
        beforeLength(length);
        super.setContentLengthLong(length);
    }

    @Override
    public void setHeader(String name, String value) {
        noteLength(name, value);
        super.setHeader(name, value);
    }

    @Override
    public void addHeader(String name, String value) {
        noteLength(name, value);
        super.addHeader(name, value);
    }

    @Override
    public void setIntHeader(String name, int value) {
        noteLength(name, Integer.toString(value));
        super.setIntHeader(name, value);
    }

    @Override
    public void addIntHeader(String name, int value) {
        noteLength(name, Integer.toString(value));
        super.addIntHeader(name, value);
    }

    @Override
    public void sendError(int status) throws IOException {
        bodyDropped();
        super.sendError(status);
    }

    @Override
    public void sendError(int status, String message) throws IOException {
        bodyDropped();
        super.sendError(status, message);
    }

    @Override
    public void reset() {
        super.reset();
        bodyDropped();
        declared = -1;
    }

    @Override
    public void resetBuffer() {
        super.resetBuffer();
        bodyDropped();
    }

    private boolean matters() {
        return !limited.admission().hasEnded() && limited.admission().mayGiveBack();
    }

    private void noteLength(String name, @Nullable String value) {
        if (HttpHeaders.CONTENT_LENGTH.equalsIgnoreCase(name)) {
            try {
                beforeLength(value == null ? -1 : Long.parseLong(value));
            } catch (NumberFormatException notALength) {
                declared = -1;
            }
        }
    }

    private void beforeLength(long length) {
        declared = length;
        if (length > 0 && written >= length) {
            end();
        }
    }

    /** Writes this many bytes: {@code whole}, or else {@code allButLast} and then {@code last}. */
    private void write(int bytes, Write whole, Write allButLast, Write last) throws IOException {
        written += bytes;
        boolean completes = declared >= 0 && written >= declared;
        if (holdsHeaders() && (flushIsOwed || completes || written >= Math.min(getBufferSize(), MOST_BUFFERED))) {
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

    private void flush(Write flush) throws IOException {
        if (holdsHeaders()) {
            flushIsOwed = true;
            return;
        }
        if (matters() && (declared == 0 || hasNoBody(getStatus()))) {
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
            end(getStatus());
        }
        if (flushIsOwed) {
            flushIsOwed = false;
            try {
                super.flushBuffer();
            } catch (IOException callerHasGone) {
                // There is nobody left to tell.
            }
        }
    }

    void end(int status) {
        // An upgrade's reply is only the beginning. Under HTTP/2 it answers a CONNECT.
        if (matters() && status != SC_SWITCHING_PROTOCOLS && !method.equals("CONNECT")) {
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
        return status == SC_NO_CONTENT || status == SC_RESET_CONTENT || status == SC_NOT_MODIFIED;
    }

    private void watch(Write write) throws IOException {
        try {
            write.run();
        } catch (IOException e) {
            onFailure.run();
            throw e;
        }
    }

    private final class WatchedStream extends ServletOutputStream {

        private final ServletOutputStream body;
        private final String charset = getCharacterEncoding();
        private volatile boolean nonBlocking;

        WatchedStream(ServletOutputStream body) {
            this.body = body;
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
            watch(() -> LastByte.this.write(
                    length, whole, () -> body.write(bytes, offset, most), () -> body.write(bytes, offset + most, 1)));
        }

        /** Jetty prints in the response's charset, where the inherited method knows only ISO-8859-1. */
        @Override
        public void print(String text) throws IOException {
            writeWhole(matters() ? String.valueOf(text).getBytes(charset).length : 0, () -> body.print(text));
        }

        @Override
        public void flush() throws IOException {
            watch(() -> LastByte.this.flush(body::flush));
        }

        @Override
        public void close() throws IOException {
            end();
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
            watch(() -> LastByte.this.write(bytes, write, () -> {}, write));
        }
    }

    private final class WatchedWriter extends Writer {

        private final PrintWriter body;
        private final String charset = getCharacterEncoding();

        WatchedWriter(PrintWriter body) {
            this.body = body;
        }

        @Override
        public void write(char[] chars, int offset, int length) throws IOException {
            String text = new String(chars, offset, length);
            int last = text.isEmpty() ? 0 : text.offsetByCodePoints(length, -1);
            LastByte.this.write(
                    text.getBytes(charset).length,
                    () -> body.write(text),
                    () -> body.write(text, 0, last),
                    () -> body.write(text, last, length - last));
        }

        @Override
        public void flush() throws IOException {
            LastByte.this.flush(body::flush);
        }

        @Override
        public void close() {
            end();
            body.close();
        }
    }
}
