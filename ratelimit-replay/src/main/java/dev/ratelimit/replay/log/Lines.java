package dev.ratelimit.replay.log;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.util.Objects;
import java.util.zip.GZIPInputStream;
import org.apache.commons.io.ByteOrderMark;
import org.apache.commons.io.input.BOMInputStream;
import org.jspecify.annotations.Nullable;

/** The lines of a stream that may be gzipped. Unlike a {@code BufferedReader}, it holds only so much of one line. */
final class Lines {

    static final int LONGEST = 1 << 17;
    private static final int BUFFER = 1 << 16;

    private final Reader reader;
    private final char[] chars = new char[BUFFER];
    private int at;
    private int end;
    private boolean afterReturn;
    private boolean unended;

    Lines(InputStream stream) throws IOException {
        BOMInputStream text = BOMInputStream.builder()
                .setInputStream(unzipped(stream))
                .setByteOrderMarks(ByteOrderMark.UTF_8, ByteOrderMark.UTF_16LE, ByteOrderMark.UTF_16BE)
                .get();
        reader = new InputStreamReader(text, Objects.requireNonNullElse(text.getBOMCharsetName(), "UTF-8"));
    }

    /** Trimmed, and null at the end. Of a line that is too long, a little more than {@link #LONGEST} is kept. */
    @Nullable
    String next() throws IOException {
        String line = "";
        while (at < end || fill()) {
            at += afterReturn && chars[at] == '\n' ? 1 : 0;
            // Rotation by truncating leaves any number of zeros in front of a line, and joining files leaves their
            // marks.
            while (line.isEmpty() && at < end && (chars[at] == 0 || chars[at] == '\ufeff')) {
                at++;
            }
            int stop = at;
            while (stop < end && chars[stop] != '\n' && chars[stop] != '\r') {
                stop++;
            }
            line = line.length() > LONGEST ? line : line.concat(new String(chars, at, stop - at));
            at = stop + 1;
            afterReturn = stop < end && chars[stop] == '\r';
            if (stop < end) {
                return line.trim();
            }
        }
        unended = true;
        return line.isEmpty() ? null : line.trim();
    }

    /** Whether the stream ended before the latest line did. */
    boolean isUnended() {
        return unended;
    }

    private boolean fill() throws IOException {
        at = 0;
        end = reader.read(chars);
        return end > 0;
    }

    private static InputStream unzipped(InputStream stream) throws IOException {
        InputStream bytes = new BufferedInputStream(stream, BUFFER) {
            /** Told that nothing is available, gzip stops after one of several joined files, as happens on a slow pipe. */
            @Override
            public synchronized int available() {
                return 1;
            }
        };
        bytes.mark(2);
        boolean zipped = (bytes.read() | bytes.read() << 8) == GZIPInputStream.GZIP_MAGIC;
        bytes.reset();
        return zipped ? new GZIPInputStream(bytes, BUFFER) : bytes;
    }
}
