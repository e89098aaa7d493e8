package dev.ratelimit.sample;

import dev.ratelimit.annotation.RateLimited;
import org.springframework.stereotype.Service;

/** Stands for a provider that allows five calls a second. Calls wait their turn, on every instance together. */
@Service
class Carrier {

    record Quote(int books, long cents) {}

    @RateLimited("carrier")
    Quote quote(int books) {
        return new Quote(books, 300 + 50L * books);
    }
}
