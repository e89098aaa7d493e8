package dev.ratelimit.internal.provider;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.support.ComeBackLater;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.client.ClientHttpResponse;

/**
 * The rule that stands for a provider's limit, and all that is decided about a call under it.
 *
 * @param <R> the HTTP client's kind of request
 */
public final class ProviderRule<R> {

    /** As much of a provider's refusal as is kept. */
    public static final int MOST_BODY_BYTES = 8192;

    private static final Set<Integer> REFUSALS = Set.of(403, 429, 503, 529);

    // At the provider's full rate every answer has nothing left, and a reset that is rounded up to whole seconds.
    // Waiting for those would slow a rule that keeps to that rate.
    private static final Duration ROUNDING = Duration.ofSeconds(2);

    // Spring passes nothing else down to the HTTP client.
    static final ThreadLocal<@Nullable Boolean> SENDING = new ThreadLocal<>();

    private final String name;
    private final Function<R, Client> tenants;

    /** A provider's wish to be left alone, and what to throw if it has also refused this call. */
    public record Pause(Duration length, @Nullable RateLimitExceededException refusal) {}

    /** Sends a request, and waits for the head of the response. */
    @FunctionalInterface
    public interface Exchange {
        ClientHttpResponse run() throws IOException;
    }

    public ProviderRule(String name, Function<R, Client> tenants) {
        if (name.isBlank()) {
            throw new IllegalArgumentException("A rule's name must not be blank");
        }
        this.name = name;
        this.tenants = Objects.requireNonNull(tenants, "tenants");
    }

    public String name() {
        return name;
    }

    public Client tenantOf(R request) {
        return Objects.requireNonNull(
                tenants.apply(request), () -> "No tenant was named for a call under the rule '" + name + "'");
    }

    /** Throws unless the call has got its turn. */
    public void check(Decision turn) {
        if (!turn.allowed()) {
            throw notNow(turn.retryAfter(), turn.degraded(), turn.results());
        }
    }

    /** Tells {@code ApacheRetries} that what this thread sends is limited. */
    public static ClientHttpResponse send(Exchange exchange) throws IOException {
        SENDING.set(true);
        try {
            return exchange.run();
        } finally {
            SENDING.remove();
        }
    }

    /** Null unless the head of an answer says to wait. */
    public @Nullable Pause pauseFor(int status, HttpHeaders headers) {
        boolean refused = REFUSALS.contains(status);
        ProviderHeaders says = new ProviderHeaders(headers, Instant.now());
        Duration wait = refused ? says.retryAfter() : null;
        if (wait == null) {
            wait = says.untilRenewed(status == 429);
        }
        if (wait == null || (!refused && wait.compareTo(ROUNDING) <= 0)) {
            return null;
        }
        return new Pause(wait, refused ? notNow(wait, false, List.of()) : null);
    }

    private RateLimitExceededException notNow(Duration wait, boolean degraded, List<Decision> causes) {
        return new RateLimitExceededException(
                new ComeBackLater(Decision.Outcome.PAUSED, name, "", wait, degraded, causes));
    }
}
