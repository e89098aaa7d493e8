package dev.ratelimit.internal.store.proxy;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.WaitClock;
import dev.ratelimit.internal.support.Causes;
import io.github.bucket4j.distributed.proxy.ProxyManager;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** A proxy manager, and what Bucket4j leaves to its driver. The defaults suit one of which nothing more is known. */
public interface ProxyBackend {

    /** The same every time. */
    ProxyManager<String> manager();

    /** What the driver's own client would do to a key. */
    default String storedName(String key) {
        return key;
    }

    /** Deletes the keys that match a glob. */
    default void deleteAll(String pattern) {
        throw new IllegalStateException("A ProxyManager cannot list its buckets. Reset clients one by one.");
    }

    default StoreException explain(Throwable failure) {
        // A driver's message may hold a key, but its code does not.
        return Causes.find(failure, SQLException.class)
                .map(SQLException::getSQLState)
                .map(state -> (state.matches("42P01|42S02") ? "its table is missing" : "its database failed")
                        + " (SQLSTATE " + state + ")")
                .map(reason -> new StoreException(StoreException.Kind.ERROR, reason))
                .orElseGet(() -> StoreException.of(failure));
    }

    /** Null if the driver hides its connections, so that nothing tells when it is waiting for a reply. */
    default @Nullable WaitClock waitClock() {
        return null;
    }

    default int serverOf(Digest owner) {
        return 0;
    }
}
