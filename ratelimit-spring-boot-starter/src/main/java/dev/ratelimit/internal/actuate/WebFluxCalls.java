package dev.ratelimit.internal.actuate;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.internal.actuate.OperatorCalls.Exchange;
import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.http.ActuatorPaths;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.http.HttpCookie;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.security.web.server.csrf.CsrfToken;
import org.springframework.util.LinkedMultiValueMap;
import org.springframework.util.MultiValueMap;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.ServerWebInputException;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;

/**
 * Takes an operator's call to its operation in WebFlux. Boot runs that on another thread, and hands over only its
 * arguments. So one more query parameter is a ticket for the call.
 */
final class WebFluxCalls implements OperatorCalls.Source, WebFilter, Ordered {

    private static final String PARAMETER = WebFluxCalls.class.getName();
    private static final String CSRF = "org.springframework.security.web.server.csrf.CsrfToken";

    private final Supplier<ActuatorPaths> paths;
    private final Predicate<ServerWebExchange> onTheirPort;
    private final Identity identity;
    // Drawn once, since the system's random source may block.
    private final UUID secret = UUID.randomUUID();
    private final AtomicLong tickets = new AtomicLong();
    private final Map<String, Exchange> byTicket = new ConcurrentHashMap<>();

    WebFluxCalls(Supplier<ActuatorPaths> paths, Predicate<ServerWebExchange> onTheirPort, Identity identity) {
        this.paths = paths;
        this.onTheirPort = onTheirPort;
        this.identity = identity;
    }

    @Override
    public @Nullable Exchange find(Map<String, Object> arguments) {
        return arguments.remove(PARAMETER) instanceof String ticket ? byTicket.get(ticket) : null;
    }

    @Override
    public int getOrder() {
        return LOWEST_PRECEDENCE;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        if (!onTheirPort.test(exchange)
                || !paths.get().isControl(exchange.getRequest().getPath().pathWithinApplication())) {
            return chain.filter(exchange);
        }
        String ticket = secret + "-" + tickets.incrementAndGet();
        return exchange.getPrincipal()
                .map(identity::of)
                .defaultIfEmpty(Identity.NONE)
                .doOnNext(user -> byTicket.put(ticket, call(exchange, user)))
                .then(chain.filter(carrying(ticket, exchange)))
                .doFinally(signal -> byTicket.remove(ticket))
                .onErrorResume(ServerWebInputException.class, unreadable -> {
                    ServerHttpResponse response = exchange.getResponse();
                    response.setStatusCode(HttpStatus.BAD_REQUEST);
                    response.getHeaders().setContentType(MediaType.APPLICATION_JSON);
                    return response.writeWith(Mono.just(
                            response.bufferFactory().wrap(("{\"error\":\"" + Api.NOT_FLAT + "\"}").getBytes(UTF_8))));
                });
    }

    private static Exchange call(ServerWebExchange exchange, Identity user) {
        ServerHttpRequest request = exchange.getRequest();
        return new Exchange(
                request.getHeaders()::getFirst,
                name -> Optional.ofNullable(request.getCookies().getFirst(name))
                        .map(HttpCookie::getValue)
                        .orElse(null),
                exchange.getResponse().getHeaders()::set,
                user,
                // An operation's thread may block.
                () -> exchange.getAttributes().get(CSRF) instanceof Mono<?> later
                                && later.block() instanceof CsrfToken token
                        ? View.of("header", token.getHeaderName()).with("token", token.getToken())
                        : null);
    }

    private static ServerWebExchange carrying(String ticket, ServerWebExchange exchange) {
        MultiValueMap<String, String> parameters =
                new LinkedMultiValueMap<>(exchange.getRequest().getQueryParams());
        parameters.put(PARAMETER, List.of(ticket));
        return exchange.mutate()
                .request(new ServerHttpRequestDecorator(exchange.getRequest()) {
                    @Override
                    public MultiValueMap<String, String> getQueryParams() {
                        return parameters;
                    }
                })
                .build();
    }
}
