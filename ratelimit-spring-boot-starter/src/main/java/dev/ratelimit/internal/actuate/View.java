package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.key.Digest;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.OperationResponseBody;

/**
 * A reply, or a part of one, as a JSON object. It holds only text, numbers, flags, lists and maps, so it needs no
 * reflection, and no naming strategy renames its fields. Boot writes an {@link OperationResponseBody} with a JSON
 * mapper of its own.
 */
final class View extends LinkedHashMap<String, Object> implements OperationResponseBody {

    private static final long serialVersionUID = 1;

    static View of(String field, @Nullable Object value) {
        return new View().with(field, value);
    }

    /** A key as operators see it: masked, and with a handle that the other calls accept. */
    static View ofKey(Digest key, String label) {
        return of("client", label).with("handle", key.handle());
    }

    /** Leaves out a field that is null. */
    View with(String field, @Nullable Object value) {
        if (value != null) {
            put(field, value);
        }
        return this;
    }

    View withAll(View fields) {
        putAll(fields);
        return this;
    }

    View withIfTrue(String field, boolean flag) {
        return flag ? with(field, true) : this;
    }

    View withUnlessEmpty(String field, String text) {
        return text.isEmpty() ? this : with(field, text);
    }

    View withUnlessEmpty(String field, Map<String, ?> values) {
        return values.isEmpty() ? this : with(field, values);
    }
}
