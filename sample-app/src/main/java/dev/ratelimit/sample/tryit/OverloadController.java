package dev.ratelimit.sample.tryit;

import io.swagger.v3.oas.annotations.Hidden;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.util.UriComponentsBuilder;

/** Floods this application with real requests, since a browser sends only six at a time. */
@Hidden
@RestController
class OverloadController {

    private static final int CALM_SECONDS = 3;
    private static final int SECONDS = 10;
    private static final int PAID_RATE = 40;
    private static final int CALM_FREE_RATE = 16;
    private static final int FLOOD_FREE_RATE = 200;
    private static final Duration PATIENCE = Duration.ofMillis(1500);

    // Four connections at 50 ms serve 80 requests a second.
    private final Semaphore warehouse = new Semaphore(4, true);
    private final AtomicBoolean running = new AtomicBoolean();
    private final HttpClient http =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    record Run(boolean protection) {}

    /** The statuses of one second's requests, which are 0 where the caller gave up. */
    private record Second(List<CompletableFuture<Integer>> paid, List<CompletableFuture<Integer>> free) {

        boolean isOver() {
            return paid.stream().allMatch(CompletableFuture::isDone)
                    && free.stream().allMatch(CompletableFuture::isDone);
        }

        String json() {
            return "{\"paid\":" + json(paid) + ",\"free\":" + json(free) + "}\n";
        }

        private static String json(List<CompletableFuture<Integer>> replies) {
            List<Integer> statuses =
                    replies.stream().map(CompletableFuture::join).toList();
            long served = statuses.stream().filter(status -> status == 200).count();
            long shed = statuses.stream().filter(status -> status == 503).count();
            return "{\"served\":" + served + ",\"shed\":" + shed + ",\"late\":" + (statuses.size() - served - shed)
                    + "}";
        }
    }

    /** The second path is under {@code ratelimit.overload.exclude}. Between runs it does no work, to drop the backlog. */
    @GetMapping({"/try/stock/protected", "/try/stock/unprotected"})
    String stock() throws InterruptedException {
        warehouse.acquire();
        try {
            Thread.sleep(running.get() ? 50 : 0);
            return "In stock";
        } finally {
            warehouse.release();
        }
    }

    /** Writes a line for each second. Only JSON is accepted, so that no other site's form can start a run. */
    @PostMapping(path = "/try/overload", consumes = MediaType.APPLICATION_JSON_VALUE)
    void overload(@RequestBody Run run, HttpServletRequest request, HttpServletResponse response)
            throws IOException, InterruptedException {
        if (!running.compareAndSet(false, true)) {
            throw new ResponseStatusException(HttpStatus.CONFLICT, "Another run is under way.");
        }
        try {
            URI self = UriComponentsBuilder.newInstance()
                    .scheme("http")
                    .host(request.getLocalAddr().contains(":") ? "[::1]" : "127.0.0.1")
                    .port(request.getLocalPort())
                    .path(request.getContextPath() + "/try/stock/" + (run.protection() ? "protected" : "unprotected"))
                    .build()
                    .toUri();
            response.setContentType(MediaType.APPLICATION_NDJSON_VALUE);
            Queue<Second> open = new ArrayDeque<>();
            for (int second = 0; second < SECONDS || !open.isEmpty(); second++) {
                if (second < SECONDS) {
                    open.add(send(self, second < CALM_SECONDS ? CALM_FREE_RATE : FLOOD_FREE_RATE));
                }
                while (!open.isEmpty() && (second >= SECONDS || open.element().isOver())) {
                    response.getWriter().write(open.remove().json());
                    response.flushBuffer();
                }
            }
        } finally {
            running.set(false);
        }
    }

    private Second send(URI target, int freeRate) throws InterruptedException {
        Second second = new Second(new ArrayList<>(), new ArrayList<>());
        long start = System.nanoTime();
        for (int tick = 1; tick <= 100; tick++) {
            while (second.paid.size() < PAID_RATE * tick / 100) {
                second.paid.add(send(target, "demo-paid"));
            }
            while (second.free.size() < freeRate * tick / 100) {
                second.free.add(send(target, "demo-free"));
            }
            TimeUnit.NANOSECONDS.sleep(start + TimeUnit.MILLISECONDS.toNanos(10L * tick) - System.nanoTime());
        }
        return second;
    }

    private CompletableFuture<Integer> send(URI target, String key) {
        HttpRequest request = HttpRequest.newBuilder(target)
                .header("X-API-Key", key)
                .timeout(PATIENCE)
                .build();
        return http.sendAsync(request, HttpResponse.BodyHandlers.discarding())
                .handle((reply, gaveUp) -> reply == null ? 0 : reply.statusCode());
    }
}
