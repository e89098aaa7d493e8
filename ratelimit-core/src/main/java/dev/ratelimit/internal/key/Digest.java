package dev.ratelimit.internal.key;

import java.nio.ByteBuffer;
import java.util.Base64;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** 128 bits that stand for a key. Its text is safe in a Redis hash tag, a URL and a log. */
public record Digest(long high, long low) {

    private static final String HANDLE_PREFIX = "h_";
    private static final Pattern HANDLE = Pattern.compile("h_[A-Za-z0-9_-]{21}[AQgw]");

    /** The digest behind a handle, or null if the text is not one. */
    public static @Nullable Digest ofHandle(String text) {
        if (!HANDLE.matcher(text).matches()) {
            return null;
        }
        ByteBuffer bytes = ByteBuffer.wrap(Base64.getUrlDecoder().decode(text.substring(HANDLE_PREFIX.length())));
        return new Digest(bytes.getLong(), bytes.getLong());
    }

    /** The name under which operators see and address a key. */
    public String handle() {
        return HANDLE_PREFIX + this;
    }

    /** A stable choice among {@code stripes}, which is a power of two. */
    public int stripe(int stripes) {
        return (int) low & (stripes - 1);
    }

    @Override
    public String toString() {
        byte[] bytes = ByteBuffer.allocate(16).putLong(high).putLong(low).array();
        return Base64.getUrlEncoder().withoutPadding().encodeToString(bytes);
    }
}
