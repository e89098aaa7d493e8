package dev.ratelimit.web;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.internal.provider.Permit;
import dev.ratelimit.internal.provider.ProviderRule;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.URI;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpRequest;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.StreamingHttpOutputMessage;
import org.springframework.http.client.ClientHttpRequest;
import org.springframework.http.client.ClientHttpRequestExecution;
import org.springframework.http.client.ClientHttpRequestFactory;
import org.springframework.http.client.ClientHttpRequestInterceptor;
import org.springframework.http.client.ClientHttpResponse;
import org.springframework.web.client.HttpClientErrorException;
import org.springframework.web.client.HttpServerErrorException;
import org.springframework.web.client.HttpStatusCodeException;

/**
 * Keeps the calls of a {@code RestClient}, a {@code RestTemplate} or an HTTP interface within a provider's limit.
 * Thread-safe.
 *
 * <p>Each call waits for its turn, for up to the rule's {@code max-wait}, and holds a {@code concurrent} permit while
 * its response is read. When the provider says to wait, the rule is {@linkplain RateLimiter#pause paused}, for an hour
 * at most. A call that the provider refuses so, and any that gets no turn, throws {@link RateLimitExceededException}
 * with the outcome {@link Decision.Outcome#PAUSED}, which a web application answers with 503. No call is sent twice.
 */
public final class RateLimitInterceptor implements ClientHttpRequestInterceptor {

    private final RateLimiter limiter;
    private final ProviderRule<HttpRequest> rule;

    private RateLimitInterceptor(RateLimiter limiter, ProviderRule<HttpRequest> rule) {
        this.limiter = limiter;
        this.rule = rule;
    }

    /**
     * Counts all calls together under this rule, as one client whose id is the rule's name.
     *
     * @throws IllegalArgumentException if the name is blank. An unknown rule is reported by the first call
     */
    public static RateLimitInterceptor of(RateLimiter limiter, String rule) {
        return of(limiter, rule, request -> Client.of(rule));
    }

    /**
     * Limits and pauses each tenant apart, for a provider whose limit is per workspace or per token. The rule must not have
     * {@code key: global}, which ignores the tenant.
     *
     * @param tenants names the tenant of a request that is about to be sent. If it throws, the request is not sent
     * @throws IllegalArgumentException if the name is blank. An unknown rule is reported by the first call
     */
    public static RateLimitInterceptor of(RateLimiter limiter, String rule, Function<HttpRequest, Client> tenants) {
        return new RateLimitInterceptor(Objects.requireNonNull(limiter, "limiter"), new ProviderRule<>(rule, tenants));
    }

    /**
     * A factory whose requests are limited in the same way, to use in place of this interceptor. Spring holds a
     * request's whole body in memory for any interceptor; with this, an upload streams.
     */
    public ClientHttpRequestFactory around(ClientHttpRequestFactory factory) {
        Objects.requireNonNull(factory, "factory");
        return (uri, method) -> new StreamedRequest(factory.createRequest(uri, method), this);
    }

    @Override
    public ClientHttpResponse intercept(HttpRequest request, byte[] body, ClientHttpRequestExecution execution)
            throws IOException {
        return send(request, () -> execution.execute(request, body));
    }

    private ClientHttpResponse send(HttpRequest request, ProviderRule.Exchange exchange) throws IOException {
        Client client = rule.tenantOf(request);
        Decision turn = limiter.tryAcquire(rule.name(), client);
        rule.check(turn);
        ClientHttpResponse response = null;
        try {
            response = ProviderRule.send(exchange);
            pauseIfTold(client, response);
            if (response.getStatusCode().isError()) {
                // The provider's work is over, and an outer interceptor may well throw without closing this.
                turn.release();
                return response;
            }
            return Permit.mayBeIn(turn) ? new ReleasingResponse(response, new Permit(turn)) : response;
        } catch (IOException | RuntimeException | Error failure) {
            turn.release();
            if (response != null) {
                response.close();
            }
            throw failure;
        }
    }

    private void pauseIfTold(Client client, ClientHttpResponse response) throws IOException {
        ProviderRule.Pause pause = rule.pauseFor(response.getStatusCode().value(), response.getHeaders());
        if (pause != null) {
            limiter.pause(rule.name(), client, pause.length());
            RateLimitExceededException refusal = pause.refusal();
            if (refusal != null) {
                refusal.initCause(answerOf(response));
                throw refusal;
            }
        }
    }

    /** What the client would have thrown, for code that wants the provider's own words. */
    private static HttpStatusCodeException answerOf(ClientHttpResponse response) throws IOException {
        byte[] body;
        try {
            body = response.getBody().readNBytes(ProviderRule.MOST_BODY_BYTES);
        } catch (IOException noBody) {
            body = new byte[0];
        }
        HttpStatusCode status = response.getStatusCode();
        return status.is4xxClientError()
                ? HttpClientErrorException.create(status, response.getStatusText(), response.getHeaders(), body, null)
                : HttpServerErrorException.create(status, response.getStatusText(), response.getHeaders(), body, null);
    }

    /** A request that is sent within a provider's limit, and whose body is passed on without being read. */
    private record StreamedRequest(ClientHttpRequest request, RateLimitInterceptor limit)
            implements ClientHttpRequest, StreamingHttpOutputMessage {

        @Override
        public ClientHttpResponse execute() throws IOException {
            return limit.send(request, request::execute);
        }

        @Override
        public void setBody(Body body) {
            if (request instanceof StreamingHttpOutputMessage streaming) {
                streaming.setBody(body);
                return;
            }
            try {
                body.writeTo(request.getBody());
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        @Override
        public OutputStream getBody() throws IOException {
            return request.getBody();
        }

        @Override
        public HttpMethod getMethod() {
            return request.getMethod();
        }

        @Override
        public URI getURI() {
            return request.getURI();
        }

        @Override
        public HttpHeaders getHeaders() {
            return request.getHeaders();
        }

        @Override
        public Map<String, Object> getAttributes() {
            return request.getAttributes();
        }
    }

    /** A provider's response, which gives its call's permit back when it is closed or read to its end. */
    private record ReleasingResponse(ClientHttpResponse response, Permit permit) implements ClientHttpResponse {

        @Override
        public HttpStatusCode getStatusCode() throws IOException {
            return response.getStatusCode();
        }

        @Override
        public String getStatusText() throws IOException {
            return response.getStatusText();
        }

        @Override
        public HttpHeaders getHeaders() {
            return response.getHeaders();
        }

        @Override
        public InputStream getBody() throws IOException {
            // Some clients wait here for the first byte.
            permit.waitsForProvider();
            try {
                return new ReleasingStream(response.getBody());
            } finally {
                permit.waitsForReader();
            }
        }

        @Override
        public void close() {
            try {
                response.close();
            } finally {
                permit.release();
            }
        }

        private final class ReleasingStream extends FilterInputStream {

            ReleasingStream(InputStream body) {
                super(body);
            }

            @Override
            public int read() throws IOException {
                byte[] one = new byte[1];
                return readNBytes(one, 0, 1) == 1 ? one[0] & 0xff : -1;
            }

            @Override
            public int read(byte[] buffer, int offset, int length) throws IOException {
                permit.waitsForProvider();
                try {
                    int count = super.read(buffer, offset, length);
                    if (count < 0) {
                        permit.release();
                    }
                    return count;
                } finally {
                    permit.waitsForReader();
                }
            }

            /** Code that asked for the body as a stream has only this to close. */
            @Override
            public void close() throws IOException {
                try {
                    super.close();
                } finally {
                    permit.release();
                }
            }
        }
    }
}
