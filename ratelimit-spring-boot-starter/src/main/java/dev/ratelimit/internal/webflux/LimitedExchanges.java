package dev.ratelimit.internal.webflux;

import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.engine.Request;
import dev.ratelimit.internal.http.Requests;
import dev.ratelimit.internal.model.Rule;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.springframework.context.ApplicationContext;
import org.springframework.http.codec.FormHttpMessageReader;
import org.springframework.http.codec.ServerCodecConfigurer;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;
import reactor.util.context.ContextView;

/** Begins each WebFlux request, and is all that other packages know of one. */
public final class LimitedExchanges {

    /** Under this, Reactor's context has the request as it was before Spring acted on its forwarded headers. */
    static final String ARRIVED = LimitedExchanges.class.getName();

    private final Requests requests;
    private final ApplicationContext application;
    private final ReactiveRejections rejections;
    private final Supplier<FormHttpMessageReader> forms;

    LimitedExchanges(Requests requests, ReactiveRejections rejections) {
        this.requests = requests;
        this.rejections = rejections;
        application = requests.beans();
        forms = SingletonSupplier.of(() -> application.getBeanProvider(ServerCodecConfigurer.class).stream()
                .flatMap(codecs -> codecs.getReaders().stream())
                .flatMap(reader -> reader instanceof FormHttpMessageReader form ? Stream.of(form) : Stream.empty())
                .findFirst()
                .orElseGet(FormHttpMessageReader::new));
    }

    /** A management port inherits the application's filters, but is no more limited than in a servlet application. */
    public boolean isManagementPort(ServerWebExchange exchange) {
        ApplicationContext serving = exchange.getApplicationContext();
        return serving != null && application.equals(serving.getParent());
    }

    /** The request's call, once it can tell who is calling and whether each rule's condition holds. */
    public Mono<Call> identified(ServerWebExchange exchange) {
        return Mono.deferContextual(context -> {
            LimitedExchange limited =
                    Objects.requireNonNullElseGet(LimitedExchange.of(exchange), () -> begin(exchange, context));
            List<Rule> asking = limited.call().policy().rules().rules().stream()
                    .filter(rule ->
                            rule.countsByClient(requests.callers().options().key()))
                    .toList();
            return limited.identify(asking).then(Mono.fromSupplier(limited::call));
        });
    }

    /** Applies the rules that a filter further in names for the request, and answers a refusal itself. */
    public Mono<Void> atRoute(
            ServerWebExchange exchange, Function<Request, Request.Route> named, WebFilterChain chain) {
        LimitedExchange limited = LimitedExchange.of(exchange);
        return limited == null
                ? chain.filter(exchange)
                : rejections.unlessRefused(limited.atRoute(exchange, named.apply(limited.request())), exchange, chain);
    }

    boolean limit(ServerWebExchange exchange) {
        return requests.engine().enabled() && !isManagementPort(exchange);
    }

    LimitedExchange begin(ServerWebExchange exchange, ContextView context) {
        return new LimitedExchange(requests.stages(), source(exchange, context), exchange);
    }

    ExchangeSource source(ServerWebExchange exchange, ContextView context) {
        ServerHttpRequest arrived = Objects.requireNonNull(context.getOrDefault(ARRIVED, exchange.getRequest()));
        return new ExchangeSource(exchange, arrived, requests);
    }

    /** The exchange to pass on. Its form is read only if a rule may ask for a parameter. */
    Mono<? extends ServerWebExchange> keepingForm(LimitedExchange limited, ServerWebExchange exchange) {
        return KeptForm.isForm(exchange.getRequest()) && limited.source().mayReadParameters(limited.request())
                ? KeptForm.read(exchange, forms.get()).doOnNext(limited.source()::keep)
                : Mono.just(exchange);
    }
}
