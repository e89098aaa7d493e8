package dev.ratelimit.internal.key;

import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What one bucket counts. It lives as long as a call; only its digest and masked label are kept. */
public record Key(Digest digest, List<KeyValue> values) {

    public static final Key SHARED = of(KeyValue.SHARED);

    public static Key of(KeyValue value) {
        return of(List.of(value));
    }

    public static Key of(List<KeyValue> values) {
        return new Key(Hasher.digest(values), values);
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
}
