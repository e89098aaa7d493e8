package dev.ratelimit.internal.support;

import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** Looks through the wrappers that futures, proxies and containers put around an exception. */
public final class Causes {

    // Chains can be circular.
    private static final int DEPTH = 20;

    private Causes() {}

    /** The failure, then its causes. */
    public static Stream<Throwable> of(Throwable failure) {
        return Stream.iterate(failure, Objects::nonNull, Throwable::getCause).limit(DEPTH);
    }

    public static <T extends Throwable> Optional<T> find(Throwable failure, Class<T> type) {
        return of(failure).filter(type::isInstance).map(type::cast).findFirst();
    }
}
