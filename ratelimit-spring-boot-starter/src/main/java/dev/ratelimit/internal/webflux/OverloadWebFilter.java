package dev.ratelimit.internal.webflux;

import dev.ratelimit.Decision;
import dev.ratelimit.internal.http.Triage;
import dev.ratelimit.internal.http.Triage.Turn;
import dev.ratelimit.internal.overload.Overload;
import dev.ratelimit.internal.overload.Ticket;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.Ordered;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.reactive.HandlerMapping;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;
import reactor.core.publisher.SignalType;
import reactor.core.scheduler.Schedulers;

/** Overload protection, just before the first stage of the rules. A request that waits for its turn holds no thread. */
final class OverloadWebFilter implements WebFilter, Ordered {

    private static final String ATTRIBUTE = OverloadWebFilter.class.getName();

    private final Triage triage;
    private final Overload overload;
    private final LimitedExchanges exchanges;
    private final ReactiveRejections rejections;
    private volatile boolean watching;

    private OverloadWebFilter(Triage triage, LimitedExchanges exchanges, ReactiveRejections rejections) {
        this.triage = triage;
        this.exchanges = exchanges;
        this.rejections = rejections;
        overload = triage.overload();
    }

    @Override
    public int getOrder() {
        return RateLimitWebFilter.ORDER - 1;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        return Mono.deferContextual(context -> {
            ExchangeSource source = exchanges.source(exchange, context);
            Ticket ticket =
                    exchanges.limit(exchange) ? triage.arrive(source.path().value(), source) : null;
            if (ticket == null) {
                return chain.filter(exchange);
            } else if (!watching) {
                watching = true;
                overload.watch(eventLoop(source), Integer.MAX_VALUE);
            }
            overload.leftThread(ticket);
            ServerHttpResponse response = exchange.getResponse();
            response.beforeCommit(() -> {
                if (Triage.isStream(response.getHeaders().getFirst("Content-Type"), null)) {
                    overload.end(ticket, false, pattern(exchange));
                }
                return Mono.empty();
            });
            return Mono.defer(() -> {
                        Turn turn = ticket.isAdmitted() ? null : triage.beforeSignIn(ticket, source);
                        if (turn == null && !ticket.isAdmitted()) {
                            exchange.getAttributes().put(ATTRIBUTE, ticket);
                        }
                        return turn == null ? chain.filter(exchange) : await(turn, source, exchange, chain);
                    })
                    .doFinally(signal -> overload.end(
                            ticket, signal == SignalType.ON_COMPLETE && isTimed(exchange), pattern(exchange)));
        });
    }

    private Mono<Void> afterSignIn(ServerWebExchange exchange, WebFilterChain chain) {
        Ticket ticket = exchange.getAttribute(ATTRIBUTE);
        if (!exchanges.limit(exchange) || (ticket == null && !triage.looksUp(false))) {
            return chain.filter(exchange);
        }
        return Mono.deferContextual(context -> {
            ExchangeSource source = exchanges.source(exchange, context);
            WebFilterChain serve = admitted -> {
                if (triage.looksUp(true)) {
                    triage.serving(source);
                }
                return chain.filter(admitted);
            };
            return source.fetch(List.of())
                    .then(Mono.defer(() -> ticket == null
                            ? serve.filter(exchange)
                            : await(triage.afterSignIn(ticket, source), source, exchange, serve)));
        });
    }

    private Mono<Void> await(Turn turn, ExchangeSource source, ServerWebExchange exchange, WebFilterChain chain) {
        Mono<Boolean> admitted = Mono.fromFuture(turn.admitted());
        if (!turn.admitted().isDone()) {
            // Otherwise it would go on inside the end of the request whose place it takes.
            Executor loop = eventLoop(source);
            admitted = admitted.publishOn(loop == null ? Schedulers.parallel() : Schedulers.fromExecutor(loop));
        }
        return admitted.flatMap(served -> served ? chain.filter(exchange) : refuse(triage.shed(turn), exchange));
    }

    private Mono<Void> refuse(Decision refusal, ServerWebExchange exchange) {
        LimitedExchange limited = LimitedExchange.of(exchange);
        return limited == null
                ? rejections.answerInFilter(exchange, refusal)
                : limited.proceed(request -> request.admission().turnAway(refusal))
                        .onErrorResume(refused -> rejections.answerIfRefusal(exchange, refused));
    }

    private static boolean isTimed(ServerWebExchange exchange) {
        HttpStatusCode status = exchange.getResponse().getStatusCode();
        return (status == null || Triage.isTimed(status.value()))
                && exchange.getRequest().getHeaders().getUpgrade() == null;
    }

    private static @Nullable String pattern(ServerWebExchange exchange) {
        return Objects.toString(exchange.getAttribute(HandlerMapping.BEST_MATCHING_PATTERN_ATTRIBUTE), null);
    }

    /** Null on any server but Reactor Netty. */
    private static @Nullable Executor eventLoop(ExchangeSource source) {
        Object request = source.serversOwn();
        Object channel = request == null ? null : Reply.ask(request, "channel");
        return channel != null && Reply.ask(channel, "eventLoop") instanceof Executor loop ? loop : null;
    }

    /** Where a request takes its turn if it had to sign in first. */
    record AfterSignIn(OverloadWebFilter first, int getOrder) implements WebFilter, Ordered {

        @Override
        public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
            return first.afterSignIn(exchange, chain);
        }
    }

    /** Its beans are defined before those of the configuration that imports it, so that the second filter comes before the one whose order it takes. */
    @Configuration(proxyBeanMethods = false)
    @Conditional(Triage.Enabled.class)
    static final class Registration {

        @Bean
        OverloadWebFilter ratelimitOverloadFilter(
                Triage triage, LimitedExchanges exchanges, ReactiveRejections rejections) {
            return new OverloadWebFilter(triage, exchanges, rejections);
        }

        @Bean
        AfterSignIn ratelimitOverloadAfterSignIn(OverloadWebFilter first, RateLimitWebFilter.AfterSignIn rules) {
            return new AfterSignIn(first, rules.getOrder());
        }
    }
}
