package dev.ratelimit.internal.caller;

import dev.ratelimit.internal.key.Key;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Who made a call, as far as that has been worked out.
 *
 * @param offered what the call said of itself, without the names that are no plan's
 * @param account the one that they are counted in, which the lookup may have named
 */
public record KnownKeys(
        @Nullable Key address,
        CallSource.Credentials offered,
        @Nullable Key account) {

    public static final KnownKeys NONE = new KnownKeys(null, new CallSource.Credentials(null, List.of(), false), null);
}
