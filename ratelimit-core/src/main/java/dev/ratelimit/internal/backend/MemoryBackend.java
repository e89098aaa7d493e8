package dev.ratelimit.internal.backend;

import dev.ratelimit.internal.store.memory.MemoryStore;
import java.time.Clock;

/** This instance's heap. It counts everything, shares nothing, and cannot fail. */
public record MemoryBackend(MemoryStore buckets, Clock clock) implements Backend {

    public MemoryBackend(long maxBuckets, Clock clock) {
        this(new MemoryStore(maxBuckets, clock), clock);
    }

    @Override
    public String name() {
        return "memory";
    }

    @Override
    public String description() {
        return "this instance's memory";
    }
}
