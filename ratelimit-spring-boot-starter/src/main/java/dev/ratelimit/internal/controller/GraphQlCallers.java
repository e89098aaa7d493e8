package dev.ratelimit.internal.controller;

import dev.ratelimit.internal.engine.CurrentRequest;
import io.micrometer.context.ContextRegistry;
import java.util.function.Supplier;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.graphql.server.WebGraphQlInterceptor;
import org.springframework.graphql.server.WebGraphQlRequest;
import org.springframework.graphql.server.WebGraphQlResponse;
import org.springframework.graphql.server.WebSocketGraphQlRequest;
import reactor.core.publisher.Mono;

/** Carries an operation's caller to whichever threads fetch its fields, by Spring GraphQL's context propagation. */
@Order(Ordered.HIGHEST_PRECEDENCE) // The application's own interceptors may leave the request's thread.
final class GraphQlCallers implements WebGraphQlInterceptor {

    private static final String KEY = CarriedRequest.class.getName();

    private final CurrentRequest.Finder requests;
    private final SocketCalls sockets;

    GraphQlCallers(CurrentRequest.Finder requests, SocketCalls sockets) {
        this.requests = requests;
        this.sockets = sockets;
        ContextRegistry.getInstance().registerThreadLocalAccessor(KEY, CarriedRequest.ON_THREAD);
    }

    @Override
    public Mono<WebGraphQlResponse> intercept(WebGraphQlRequest operation, Chain chain) {
        Supplier<CurrentRequest> caller;
        if (operation instanceof WebSocketGraphQlRequest onSocket) {
            String session = onSocket.getSessionInfo().getId();
            caller = () -> sockets.of(null, session);
        } else {
            CurrentRequest request = requests.find();
            if (request == null) {
                return chain.next(operation);
            }
            caller = () -> request;
        }
        return chain.next(operation).contextWrite(context -> context.put(KEY, caller));
    }
}
