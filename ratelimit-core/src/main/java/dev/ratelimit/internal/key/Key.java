package dev.ratelimit.internal.key;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What one bucket counts. It lives as long as a call; only its digest and masked label are kept. */
public record Key(Digest digest, List<KeyValue> values) {

    // Cloning a prototype is quicker than a provider look-up, and unlike a thread-local it suits virtual threads.
    private static final MessageDigest SHA_256 = sha256();

    public static final Key SHARED = of(KeyValue.SHARED);

    public static Key of(KeyValue value) {
        return of(List.of(value));
    }

    /** Hashes each value with its kind and length, so that no two lists of values hash the same bytes. */
    public static Key of(List<KeyValue> values) {
        MessageDigest sha = fresh();
        for (KeyValue value : values) {
            byte[] text = value.text().getBytes(UTF_8);
            sha.update(ByteBuffer.allocate(1 + Integer.BYTES + text.length)
                    .put(value.kind().tag)
                    .putInt(text.length)
                    .put(text)
                    .array());
        }
        return new Key(Digest.of(sha.digest()), values);
    }

    public boolean isShared() {
        return digest.equals(SHARED.digest);
    }

    /** The same caller, in buckets of their own for one purpose. */
    public Key reservedFor(String purpose) {
        return of(Stream.concat(values.stream(), Stream.of(new KeyValue(KeyValue.Kind.SHARED, purpose)))
                .toList());
    }

    /** The masked values. */
    @Override
    public String toString() {
        return values.stream().map(KeyValue::toString).collect(Collectors.joining(" + "));
    }

    private static MessageDigest fresh() {
        try {
            return (MessageDigest) SHA_256.clone();
        } catch (CloneNotSupportedException e) {
            return sha256();
        }
    }

    private static MessageDigest sha256() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("Every JVM has SHA-256", e);
        }
    }
}
