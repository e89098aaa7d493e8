package dev.ratelimit.internal.provider;

import java.io.IOException;
import org.springframework.http.client.ClientHttpResponse;

/** Marks the thread that sends a limited call, since Spring passes nothing else down to the HTTP client. */
public final class LimitedCalls {

    private static final ThreadLocal<Boolean> SENDING = new ThreadLocal<>();

    /** Sends a request, and waits for the head of the response. */
    @FunctionalInterface
    public interface Exchange {
        ClientHttpResponse run() throws IOException;
    }

    private LimitedCalls() {}

    public static ClientHttpResponse send(Exchange exchange) throws IOException {
        SENDING.set(true);
        try {
            return exchange.run();
        } finally {
            SENDING.remove();
        }
    }

    static boolean isSending() {
        return SENDING.get() != null;
    }
}
