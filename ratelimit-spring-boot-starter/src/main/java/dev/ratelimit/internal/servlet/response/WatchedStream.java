package dev.ratelimit.internal.servlet.response;

import dev.ratelimit.internal.servlet.response.LastByte.Write;
import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.WriteListener;
import java.io.IOException;

/**
 * A response's body that looks out for its {@link LastByte}, and reports a failed write, which is the only sign that
 * the caller of a stream has gone.
 */
final class WatchedStream extends ServletOutputStream {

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

    static void watch(Write write, Runnable onFailure) throws IOException {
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
        watch(
                () -> lastByte.write(
                        length,
                        whole,
                        () -> body.write(bytes, offset, most),
                        () -> body.write(bytes, offset + most, 1)),
                onFailure);
    }

    /** Jetty prints in the response's charset, where the inherited method knows only ISO-8859-1. */
    @Override
    public void print(String text) throws IOException {
        writeWhole(lastByte.matters() ? String.valueOf(text).getBytes(charset).length : 0, () -> body.print(text));
    }

    @Override
    public void flush() throws IOException {
        watch(() -> lastByte.flush(body::flush), onFailure);
    }

    @Override
    public void close() throws IOException {
        lastByte.end();
        watch(body::close, onFailure);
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
        watch(() -> lastByte.write(bytes, write, () -> {}, write), onFailure);
    }
}
