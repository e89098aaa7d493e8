package dev.ratelimit.internal.servlet.response;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;

/** A response's text, which looks out for its {@link LastByte}. */
final class WatchedWriter extends Writer {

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
