package dev.ratelimit.internal.redis;

import java.util.concurrent.CompletableFuture;

/** One master, for commands that name no key. */
interface Master {
    CompletableFuture<Object> ask(String command, Object... arguments);
}
