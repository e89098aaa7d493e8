package dev.ratelimit.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.app.Parallel;
import dev.ratelimit.app.Reply;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;

/**
 * Steady requests on all three failure modes. Each comes from a client of its own, so that Redis shows afterwards how
 * often that one request was charged.
 */
final class Traffic implements AutoCloseable {

    private static final int THREADS = 6;
    private static final int MOST_PER_THREAD = 3000;
    private static final Duration PAUSE = Duration.ofMillis(20);
    private static final Duration HANG = Duration.ofSeconds(10);

    private final Site site;
    private final Queue<Sent> sent = new ConcurrentLinkedQueue<>();
    private final CompletableFuture<?> running;
    private volatile boolean stopped;

    record Sent(String mode, String client, Reply reply, Duration took) {}

    private Traffic(Site site) {
        this.site = site;
        running = CompletableFuture.runAsync(
                () -> Parallel.run(THREADS, THREADS, this::send), task -> new Thread(task, "traffic").start());
    }

    /** Returns once requests are flowing. */
    static Traffic on(Site site) {
        Traffic traffic = new Traffic(site);
        traffic.awaitMore();
        return traffic;
    }

    void awaitMore() {
        int target = sent.size() + 3 * THREADS;
        Site.eventually().until(() -> sent.size() >= target || running.isDone());
    }

    /** Keeps the traffic up for a fault that has to last. */
    void keepUp(Duration time) {
        Site.eventually().pollDelay(time).until(() -> true);
    }

    /** Stops, and checks what must hold under every fault. */
    List<Sent> assertNoHarm() {
        close();
        assertThat(sent).isNotEmpty();
        for (Sent request : sent) {
            assertThat(request.took()).isLessThan(HANG);
            if (!request.mode().equals("closed") || request.reply().status() != 503) {
                assertThat(request.reply().status()).as(request.mode()).isEqualTo(200);
            }
            if (wasAdmittedByRedis(request)) {
                assertThat(request.reply().remaining()).isEqualTo(Site.LIMIT - 1);
            }
            assertThat(site.remaining(request.mode(), request.client()))
                    .as("tokens left after one request")
                    .isGreaterThanOrEqualTo(Site.LIMIT - 1);
        }
        return List.copyOf(sent);
    }

    /** For faults that lose no data: Redis also holds a charge for every request that a closed rule admitted. */
    List<Sent> assertNoHarmAndNothingUnchecked() {
        List<Sent> all = assertNoHarm();
        assertThat(all)
                .filteredOn(Traffic::wasAdmittedByRedis)
                .isNotEmpty()
                .allSatisfy(request ->
                        assertThat(site.remaining("closed", request.client())).isEqualTo(Site.LIMIT - 1));
        return all;
    }

    @Override
    public void close() {
        stopped = true;
        running.join();
    }

    private static boolean wasAdmittedByRedis(Sent request) {
        return request.mode().equals("closed") && request.reply().status() == 200;
    }

    private int send(int thread) {
        String mode = Site.MODES.get(thread % Site.MODES.size());
        int count = 0;
        while (!stopped && count++ < MOST_PER_THREAD) {
            String client = Site.newClient();
            long start = System.nanoTime();
            Reply reply = site.get(mode, client);
            sent.add(new Sent(mode, client, reply, Duration.ofNanos(System.nanoTime() - start)));
            LockSupport.parkNanos(PAUSE.toNanos());
        }
        return count;
    }
}
