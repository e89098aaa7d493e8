package dev.ratelimit.app;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Runs numbered calls on several threads that start together. */
public final class Parallel {

    private Parallel() {}

    public static <T> List<T> run(int calls, int threads, IntFunction<T> call) {
        ExecutorService pool = Executors.newFixedThreadPool(threads);
        CompletableFuture<Void> go = new CompletableFuture<>();
        try {
            List<CompletableFuture<T>> results = IntStream.range(0, calls)
                    .mapToObj(number -> go.thenApplyAsync(started -> call.apply(number), pool))
                    .toList();
            go.complete(null);
            return results.stream().map(CompletableFuture::join).toList();
        } finally {
            pool.shutdownNow();
        }
    }
}
