package dev.ratelimit.internal.key;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.security.DigestException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.List;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/** Makes a key's digest with SHA-256. */
final class Hasher {

    // A new one would be a fifth of all that a check allocates, and a thread-local would not suit virtual threads.
    private static final AtomicReferenceArray<@Nullable Hasher> IDLE = new AtomicReferenceArray<>(256);

    private final MessageDigest sha;
    private final ByteBuffer bytes = ByteBuffer.allocate(32);

    private Hasher() throws NoSuchAlgorithmException {
        sha = MessageDigest.getInstance("SHA-256");
    }

    static Digest digest(List<KeyValue> values) {
        int slot = (int) (Thread.currentThread().getId() % IDLE.length());
        try {
            Hasher idle = IDLE.getAndSet(slot, null);
            Hasher hasher = idle != null ? idle : new Hasher();
            Digest digest = hasher.hash(values);
            IDLE.setRelease(slot, hasher);
            return digest;
        } catch (NoSuchAlgorithmException | DigestException e) {
            throw new IllegalStateException("Every JVM has SHA-256", e);
        }
    }

    /** Each value goes in with its kind and length, so that no two lists of values hash the same bytes. */
    private Digest hash(List<KeyValue> values) throws DigestException {
        for (int i = 0; i < values.size(); i++) {
            byte[] text = values.get(i).text().getBytes(UTF_8);
            bytes.put(0, values.get(i).kind().tag).putInt(1, text.length);
            sha.update(bytes.array(), 0, 1 + Integer.BYTES);
            sha.update(text);
        }
        sha.digest(bytes.array(), 0, bytes.capacity());
        return new Digest(bytes.getLong(0), bytes.getLong(Long.BYTES));
    }
}
