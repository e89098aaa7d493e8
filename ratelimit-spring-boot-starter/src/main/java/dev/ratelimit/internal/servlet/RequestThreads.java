package dev.ratelimit.internal.servlet;

import dev.ratelimit.internal.engine.WaitingRoom.ServerThreads;
import java.util.stream.Stream;
import org.springframework.core.env.Environment;

/** Finds how many threads the web server has, so that requests that wait for a turn cannot take them all. */
final class RequestThreads {

    private static final int DEFAULT_THREADS = 200;

    private RequestThreads() {}

    public static ServerThreads of(Environment environment) {
        if (environment.getProperty("spring.threads.virtual.enabled", Boolean.class, false)
                && Runtime.version().feature() >= 21) {
            return ServerThreads.NONE;
        }
        int threads = Stream.of(
                        "server.tomcat.threads.max", "server.jetty.threads.max", "server.undertow.threads.worker")
                .flatMap(name -> Stream.ofNullable(environment.getProperty(name, Integer.class)))
                .filter(count -> count > 0)
                .min(Integer::compare)
                .orElse(DEFAULT_THREADS);
        return new ServerThreads(threads, () -> LimitedRequest.onThread() != null);
    }
}
