package dev.ratelimit.internal.webflux;

import dev.ratelimit.internal.http.LimitHeaders;
import dev.ratelimit.internal.reactor.ReactiveRequest;
import org.springframework.core.Ordered;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;

/** The first stage, just before Spring Security. It begins the request, and ends it when the response is complete. */
final class RateLimitWebFilter implements WebFilter, Ordered {

    /** One before Spring Security's. */
    static final int ORDER = -101;

    private final LimitedExchanges exchanges;
    private final LimitHeaders headers;
    private final ReactiveRejections rejections;

    RateLimitWebFilter(LimitedExchanges exchanges, LimitHeaders headers, ReactiveRejections rejections) {
        this.exchanges = exchanges;
        this.headers = headers;
        this.rejections = rejections;
    }

    @Override
    public int getOrder() {
        return ORDER;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        if (!exchanges.limit(exchange)) {
            return chain.filter(exchange);
        }
        return Mono.deferContextual(context -> {
            LimitedExchange limited = exchanges.begin(exchange, context);
            Reply reply = new Reply(limited, exchange, headers);
            return exchanges
                    .keepingForm(limited, exchange)
                    .flatMap(kept -> rejections.unlessRefused(limited.beforeSignIn(), reply.watched(kept), chain))
                    .onErrorResume(failure -> Mono.defer(() -> rejections.answerIfRefusal(exchange, failure))
                            .doOnError(unanswered -> reply.failed()))
                    .then(Mono.defer(reply::complete))
                    .doOnCancel(reply::cancelled)
                    .contextWrite(own -> own.put(ReactiveRequest.class, limited));
        });
    }

    /** Spring asks for each request, to name the filter in stack traces. */
    @Override
    public String toString() {
        return "ratelimit";
    }

    /** The second stage, for rules that need the authenticated caller. */
    record AfterSignIn(ReactiveRejections rejections, int getOrder) implements WebFilter, Ordered {

        @Override
        public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
            LimitedExchange limited = LimitedExchange.of(exchange);
            return limited == null
                    ? chain.filter(exchange)
                    : rejections.unlessRefused(limited.afterSignIn(exchange), exchange, chain);
        }

        @Override
        public String toString() {
            return "ratelimitAfterSecurity";
        }
    }
}
