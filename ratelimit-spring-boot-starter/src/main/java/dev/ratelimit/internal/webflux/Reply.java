package dev.ratelimit.internal.webflux;

import dev.ratelimit.Decision;
import dev.ratelimit.internal.engine.Admission;
import dev.ratelimit.internal.engine.Request;
import dev.ratelimit.internal.http.LimitHeaders;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.support.Threads;
import java.lang.reflect.Method;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.util.ReflectionUtils;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Follows a request's response. It writes the limit headers at the last moment, and ends the request just before the caller has
 * the whole reply, so that their next request finds what this one gives back.
 */
@SuppressWarnings("FutureReturnValueIgnored") // Nobody can wait for an end that comes after the reply.
final class Reply {

    // Not on the shared timer, since ending a call tells listeners, which may block.
    private static final Executor AFTER_ERROR_PAGE = Threads.later("abandoned", 5000);

    private final LimitedExchange limited;
    private final Admission admission;
    private final ServerWebExchange exchange;
    private final LimitHeaders headers;
    private volatile boolean endsAtCommit;

    Reply(LimitedExchange limited, ServerWebExchange exchange, LimitHeaders headers) {
        this.limited = limited;
        this.exchange = exchange;
        this.headers = headers;
        admission = limited.enclosing();
        exchange.getResponse().beforeCommit(this::beforeCommit);
    }

    /**
     * The exchange to pass on. A reply of no declared length is complete only after the filters are, and needs no watching. Nor
     * does that of a request that can hold nothing, which keeps the server's zero-copy transfer.
     */
    ServerWebExchange watched(ServerWebExchange given) {
        RuleSet rules = limited.call().policy().rules();
        boolean mayHold = rules.hasPermitsOrExpressions() || rules.hasRefundWithoutPath();
        for (Request.Match match : limited.request().route().matches()) {
            mayHold |= match.rule().count() != Rule.Count.ALL;
        }
        return mayHold
                ? given.mutate().response(new Watched(given.getResponse())).build()
                : given;
    }

    /** The filters have completed. */
    Mono<Void> complete() {
        Object server =
                admission.holdsPermits() && exchange.getRequest().getHeaders().getUpgrade() != null
                        ? limited.source().serversOwn()
                        : null;
        if (server != null
                && Boolean.TRUE.equals(ask(server, "isWebsocket"))
                && ask(server, "onDispose") instanceof Mono<?> closed) {
            closed.onErrorComplete()
                    .doFinally(signal -> limited.end(HttpStatus.SWITCHING_PROTOCOLS.value()))
                    .subscribe();
            return Mono.empty();
        }
        return end();
    }

    /** Only the application's error handler, which runs after the filters, knows the status. */
    void failed() {
        limited.request().failed();
        if (exchange.getResponse().isCommitted()) {
            limited.end(status());
            return;
        }
        endsAtCommit = true;
        if (admission.holdsPermits()) {
            // No filter hears of a caller who leaves now.
            AFTER_ERROR_PAGE.execute(limited::abandon);
        }
    }

    void cancelled() {
        if (exchange.getResponse().isCommitted()) {
            limited.end(status());
        } else {
            limited.abandon();
        }
    }

    private Mono<Void> beforeCommit() {
        ReactiveHeaders target = new ReactiveHeaders(exchange.getResponse().getHeaders());
        Decision shown = limited.answeredWith() == null ? admission.shown() : null;
        if (shown != null) {
            headers.write(shown, status(), target);
        }
        if (shown != null || limited.answeredWith() != null) {
            headers.expose(target);
        }
        return endsAtCommit ? end() : Mono.empty();
    }

    private Mono<Void> end() {
        CompletableFuture<?> ended = limited.end(status());
        return ended.isDone()
                ? Mono.empty()
                : Mono.fromFuture(ended, true).onErrorComplete().then();
    }

    private int status() {
        HttpStatusCode status = exchange.getResponse().getStatusCode();
        return status == null ? HttpStatus.OK.value() : status.value();
    }

    /** Reactor Netty's request says whether it became a WebSocket, and when that closes. Null on any other server. */
    static @Nullable Object ask(Object server, String getter) {
        Method method = ReflectionUtils.findMethod(server.getClass(), getter);
        return method != null && method.trySetAccessible() ? ReflectionUtils.invokeMethod(method, server) : null;
    }

    private final class Watched extends ServerHttpResponseDecorator {

        Watched(ServerHttpResponse response) {
            super(response);
        }

        @Override
        public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
            if (admission.hasEnded() || !admission.mayGiveBack()) {
                return super.writeWith(body);
            }
            Mono<DataBuffer> ended = Mono.defer(Reply.this::end).then(Mono.empty());
            if (body instanceof Mono<? extends DataBuffer> whole) {
                return super.writeWith(
                        Mono.<DataBuffer>from(whole).delayUntil(any -> ended).switchIfEmpty(ended));
            }
            // A copy of the last byte waits, and no pooled buffer, which a cancellation would leak.
            AtomicLong left = new AtomicLong(getHeaders().getContentLength());
            AtomicReference<byte @Nullable []> lastByte = new AtomicReference<>();
            return super.writeWith(Flux.<DataBuffer>from(body)
                    .doOnNext(part -> {
                        if (part.readableByteCount() > 0 && left.addAndGet(-part.readableByteCount()) == 0) {
                            lastByte.set(new byte[] {part.getByte(part.writePosition() - 1)});
                            part.writePosition(part.writePosition() - 1);
                        }
                    })
                    .concatWith(ended)
                    .concatWith(Mono.fromSupplier(lastByte::get).map(bufferFactory()::wrap)));
        }
    }
}
