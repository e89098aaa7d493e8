package dev.ratelimit.internal.webflux;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ResolvableType;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferLimitException;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.MediaType;
import org.springframework.http.codec.FormHttpMessageReader;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.util.LinkedMultiValueMap;
import org.springframework.util.MultiValueMap;
import org.springframework.util.StringUtils;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.ServerWebExchangeDecorator;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** An exchange that the application finds unchanged after its form has been read for a rule: it has both the fields and the bytes. */
final class KeptForm extends ServerWebExchangeDecorator {

    private static final int MOST_BYTES = 2 * 1024 * 1024;
    private static final ResolvableType FIELDS =
            ResolvableType.forClassWithGenerics(MultiValueMap.class, String.class, String.class);

    private final ServerHttpRequest request;
    private final Set<String> countedBy = ConcurrentHashMap.newKeySet();
    private volatile Mono<MultiValueMap<String, String>> form = Mono.empty();
    private volatile Map<String, List<String>> fields = Map.of();

    private KeptForm(ServerWebExchange exchange, Flux<DataBuffer> body) {
        super(exchange);
        request = new ServerHttpRequestDecorator(exchange.getRequest()) {
            @Override
            public Flux<DataBuffer> getBody() {
                return body;
            }
        };
    }

    static boolean isForm(ServerHttpRequest request) {
        return StringUtils.startsWithIgnoreCase(
                request.getHeaders().getFirst(HttpHeaders.CONTENT_TYPE), MediaType.APPLICATION_FORM_URLENCODED_VALUE);
    }

    /** Never fails: the application finds out what is wrong with a form when it asks for it. */
    static Mono<KeptForm> read(ServerWebExchange exchange, FormHttpMessageReader reader) {
        ServerHttpRequest request = exchange.getRequest();
        // Fields that the application could see and a rule could not would be a way around the rule.
        Supplier<Throwable> tooLarge = () -> new ResponseStatusException(
                HttpStatusCode.valueOf(413), "The form is larger than " + MOST_BYTES + " bytes.");
        if (request.getHeaders().getContentLength() > MOST_BYTES) {
            return new KeptForm(exchange, request.getBody()).with(Mono.error(tooLarge));
        }
        return DataBufferUtils.join(request.getBody(), MOST_BYTES)
                .map(whole -> {
                    byte[] bytes = new byte[whole.readableByteCount()];
                    DataBufferUtils.release(whole.read(bytes));
                    return new KeptForm(
                            exchange,
                            Flux.defer(() -> Flux.just(
                                    exchange.getResponse().bufferFactory().wrap(bytes))));
                })
                .onErrorResume(
                        DataBufferLimitException.class,
                        limit -> Mono.just(new KeptForm(exchange, Flux.error(tooLarge))))
                .flatMap(kept -> kept.with(Mono.defer(() -> reader.readMono(FIELDS, kept.request, Map.of()))))
                // With no body to be had, an earlier filter may have read the form already.
                .onErrorComplete()
                .switchIfEmpty(
                        Mono.defer(() -> new KeptForm(exchange, request.getBody()).with(exchange.getFormData())));
    }

    @Nullable
    String fieldForRule(String name) {
        countedBy.add(name);
        List<String> values = fields.get(name);
        return values == null ? null : Objects.requireNonNullElse(values.get(0), "");
    }

    @Override
    public ServerHttpRequest getRequest() {
        return request;
    }

    /** As in a servlet, the query's value of a rule's parameter comes first, or a login could count against one name and try another. */
    @Override
    public Mono<MultiValueMap<String, String>> getFormData() {
        return form.map(posted -> {
            MultiValueMap<String, String> query = request.getQueryParams();
            MultiValueMap<String, String> all = new LinkedMultiValueMap<>();
            posted.forEach((name, values) -> {
                all.addAll(name, countedBy.contains(name) ? query.getOrDefault(name, List.of()) : List.of());
                all.addAll(name, values);
            });
            return all;
        });
    }

    private Mono<KeptForm> with(Mono<MultiValueMap<String, String>> parsed) {
        form = parsed.cache();
        return form.doOnNext(posted -> fields = posted).onErrorComplete().thenReturn(this);
    }
}
