package com.example.library;

import dev.ratelimit.annotation.RateLimited;
import java.util.concurrent.atomic.AtomicInteger;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.stereotype.Service;

/** Stands for a provider that charges for each look-up. */
@Service
class Covers {

    private final AtomicInteger lookUps = new AtomicInteger();

    @Cacheable("covers")
    @RateLimited(value = "covers", limit = "3/h", key = "global")
    public String find(String isbn) {
        return isbn + "-" + lookUps.incrementAndGet() + ".png";
    }
}
