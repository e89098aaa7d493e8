package dev.ratelimit.benchmarks;

import com.alibaba.csp.sentinel.Entry;
import com.alibaba.csp.sentinel.EntryType;
import com.alibaba.csp.sentinel.SphU;
import com.alibaba.csp.sentinel.slots.block.BlockException;
import com.alibaba.csp.sentinel.slots.system.SystemRule;
import com.alibaba.csp.sentinel.slots.system.SystemRuleManager;
import com.netflix.concurrency.limits.Limit;
import com.netflix.concurrency.limits.Limiter;
import com.netflix.concurrency.limits.limit.Gradient2Limit;
import com.netflix.concurrency.limits.limit.VegasLimit;
import com.netflix.concurrency.limits.limiter.AbstractPartitionedLimiter;
import dev.ratelimit.testing.ServerJvm;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.function.Function;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.annotation.Bean;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.servlet.mvc.method.annotation.SseEmitter;

/** A server that can do about 200 requests a second, for want of connections, processors or threads. */
@RestController
@EnableAutoConfiguration
class OverloadedServer {

    static final int THREADS = 50;

    private static final int POOL_MILLIS = 50;
    private static final int THREAD_MILLIS = 250;

    private final String bottleneck;
    private final Pool pool = new Pool();
    private final long steps;
    private volatile int slowness = 1;
    private volatile long sink;

    @SuppressWarnings("serial")
    private static final class Pool extends Semaphore {
        private int size;

        Pool() {
            super(0, true);
        }

        synchronized void resize(int next) {
            release(Math.max(0, next - size));
            reducePermits(Math.max(0, size - next));
            size = next;
        }
    }

    OverloadedServer(@Value("${bottleneck}") String bottleneck) {
        this.bottleneck = bottleneck;
        pool.resize(10);
        long quickest = Long.MAX_VALUE;
        for (int i = 0; i < 20; i++) {
            long start = System.nanoTime();
            compute(1_000_000);
            quickest = Math.min(quickest, System.nanoTime() - start);
        }
        steps = Runtime.getRuntime().availableProcessors() * 4_000_000L * 1_000_000 / quickest;
    }

    public static void main(String[] args) throws IOException {
        ServerJvm.serve(SpringApplication.run(OverloadedServer.class, args)
                .getEnvironment()
                .getRequiredProperty("local.server.port", Integer.class));
    }

    @GetMapping({"/work", "/checkout"})
    String work() throws InterruptedException {
        return use(1);
    }

    @GetMapping("/report")
    String report() throws InterruptedException {
        return use(10);
    }

    @GetMapping("/health")
    String health() {
        return "up";
    }

    @GetMapping("/cached")
    String cached() throws InterruptedException {
        return sleep(1);
    }

    @GetMapping("/remote")
    String remote() throws InterruptedException {
        return sleep(100);
    }

    @GetMapping("/slow")
    String slow() throws InterruptedException {
        return sleep(1000);
    }

    @GetMapping("/stream")
    SseEmitter stream() throws IOException {
        SseEmitter events = new SseEmitter(Long.MAX_VALUE);
        events.send("open");
        return events;
    }

    @GetMapping("/set")
    String set(@RequestParam("pool") int size, @RequestParam("slowness") int times) {
        pool.resize(size);
        slowness = times;
        return "set";
    }

    /** Each rival gives what ends a request that it lets in, and else nothing. */
    @Bean
    @ConditionalOnProperty("rival")
    Filter rival(@Value("${rival}") String name) {
        Function<HttpServletRequest, Optional<Runnable>> rival = switch (name) {
            case "vegas" -> netflix(VegasLimit.newDefault());
            case "gradient2" -> netflix(Gradient2Limit.newDefault());
            case "sentinel" -> sentinel();
            default -> fixed(Integer.parseInt(name));
        };
        return (arrived, response, chain) -> {
            HttpServletRequest request = (HttpServletRequest) arrived;
            boolean exempt = List.of("/health", "/set").contains(request.getRequestURI());
            Optional<Runnable> end = exempt ? Optional.of(() -> {}) : rival.apply(request);
            if (end.isEmpty()) {
                ((HttpServletResponse) response).setStatus(503);
                response.setContentLength(0);
                return;
            }
            try {
                chain.doFilter(request, response);
            } finally {
                end.get().run();
            }
        };
    }

    private static Function<HttpServletRequest, Optional<Runnable>> fixed(int limit) {
        Semaphore permits = new Semaphore(limit);
        return request -> permits.tryAcquire() ? Optional.of(permits::release) : Optional.empty();
    }

    private static Function<HttpServletRequest, Optional<Runnable>> netflix(Limit limit) {
        Limiter<HttpServletRequest> limiter = new Partitions()
                .limit(limit)
                .partitionResolver(request -> request.getHeader("X-API-Key").startsWith("paid") ? "paid" : "free")
                .partition("paid", 0.9)
                .partition("free", 0.1)
                .build();
        return request -> limiter.acquire(request).map(listener -> listener::onSuccess);
    }

    private static final class Partitions extends AbstractPartitionedLimiter.Builder<Partitions, HttpServletRequest> {
        @Override
        protected Partitions self() {
            return this;
        }
    }

    /** Its adaptive rule, which needs the load and the share of the processors at which to begin. */
    private static Function<HttpServletRequest, Optional<Runnable>> sentinel() {
        SystemRule rule = new SystemRule();
        rule.setHighestSystemLoad(2.5 * Runtime.getRuntime().availableProcessors());
        rule.setHighestCpuUsage(0.8);
        SystemRuleManager.loadRules(List.of(rule));
        return request -> {
            try {
                Entry entry = SphU.entry(request.getRequestURI(), EntryType.IN);
                return Optional.of(entry::exit);
            } catch (BlockException refused) {
                return Optional.empty();
            }
        };
    }

    private String use(int cost) throws InterruptedException {
        if (bottleneck.equals("cpu")) {
            compute(steps * cost);
            return "done";
        } else if (bottleneck.equals("threads")) {
            return sleep(THREAD_MILLIS * cost);
        }
        pool.acquire();
        try {
            return sleep(POOL_MILLIS * cost * slowness);
        } finally {
            pool.release();
        }
    }

    private static String sleep(int millis) throws InterruptedException {
        Thread.sleep(millis);
        return "done";
    }

    private void compute(long count) {
        long state = sink | 1;
        for (long i = 0; i < count; i++) {
            state = (state ^ (state >>> 29)) * 0x9E3779B97F4A7C15L;
        }
        sink = state;
    }
}
