package dev.ratelimit.internal.webflux;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.engine.Admission;
import dev.ratelimit.internal.http.HandlerRoutes;
import dev.ratelimit.internal.http.LimitHeaders;
import dev.ratelimit.internal.http.Refusals;
import dev.ratelimit.internal.support.SparseLog;
import dev.ratelimit.reactive.ReactiveRejectionWriter;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.observation.ServerRequestObservationContext;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.cors.reactive.CorsWebFilter;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.reactive.BindingContext;
import org.springframework.web.reactive.HandlerMapping;
import org.springframework.web.reactive.HandlerResultHandler;
import org.springframework.web.reactive.result.method.InvocableHandlerMethod;
import org.springframework.web.reactive.result.method.annotation.PrincipalMethodArgumentResolver;
import org.springframework.web.reactive.result.method.annotation.ServerWebExchangeMethodArgumentResolver;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Answers a refusal, in the same way wherever it came from. */
final class ReactiveRejections {

    private static final SparseLog LOG = new SparseLog(ReactiveRejections.class);

    private final LimitHeaders headers;
    private final HandlerRoutes routes;
    private final ApplicationContext context;
    private final Function<ServerWebExchange, Flux<WebFilter>> securityFilters;
    private final Supplier<ReactiveRejectionWriter> writer;
    private final Refusals.Handlers handlers;

    /** {@code securityFilters} gives the Spring Security chain that would take a request. */
    ReactiveRejections(
            LimitHeaders headers,
            HandlerRoutes routes,
            ApplicationContext context,
            Function<ServerWebExchange, Flux<WebFilter>> securityFilters) {
        this.headers = headers;
        this.routes = routes;
        this.context = context;
        this.securityFilters = securityFilters;
        writer = SingletonSupplier.of(() -> context.getBeanProvider(ReactiveRejectionWriter.class)
                .getIfAvailable(() -> ReactiveRejections::writeProblem));
        handlers = new Refusals.Handlers(context);
    }

    /** Does what the rest of the chain would have done: names the route, applies CORS, and asks the exception handlers. */
    Mono<Void> answerInFilter(ServerWebExchange exchange, Decision refusal) {
        nameRoute(exchange);
        return applyCors(exchange).then(Mono.defer(() -> answer(exchange, refusal)));
    }

    Mono<Void> unlessRefused(Mono<Admission> stage, ServerWebExchange exchange, WebFilterChain chain) {
        return stage.flatMap(admission -> {
            Decision refusal = admission.refusal();
            return refusal == null ? chain.filter(exchange) : answerInFilter(exchange, refusal);
        });
    }

    /** Any other failure is passed on. */
    Mono<Void> answerIfRefusal(ServerWebExchange exchange, Throwable failure) {
        RateLimitExceededException refusal = Refusals.in(failure);
        if (refusal == null || exchange.getResponse().isCommitted()) {
            return Mono.error(failure);
        }
        Object handler = exchange.getAttribute(HandlerMapping.BEST_MATCHING_HANDLER_ATTRIBUTE);
        return handler == null
                ? answerInFilter(exchange, refusal.decision())
                : answer(exchange, refusal, handler instanceof HandlerMethod method ? method : null);
    }

    private Mono<Void> answer(ServerWebExchange exchange, Decision refusal) {
        if (!handlers.hasAdvice() || refusal.outcome() == Decision.Outcome.BLOCKED) {
            writeHead(exchange, refusal);
            return writeBody(exchange, refusal);
        }
        return answer(exchange, new RateLimitExceededException(refusal), null);
    }

    /** An {@code @ExceptionHandler} that names the exception writes the body, and never a catch-all. */
    private Mono<Void> answer(
            ServerWebExchange exchange, RateLimitExceededException refusal, @Nullable HandlerMethod handler) {
        writeHead(exchange, refusal.decision());
        InvocableHandlerMethod own =
                handlers.find(handler).map(InvocableHandlerMethod::new).orElse(null);
        if (own == null) {
            return writeBody(exchange, refusal.decision());
        }
        ReactiveAdapterRegistry adapters = ReactiveAdapterRegistry.getSharedInstance();
        own.setArgumentResolvers(List.of(
                new ServerWebExchangeMethodArgumentResolver(adapters), new PrincipalMethodArgumentResolver(adapters)));
        // What the handler produces must not bind an exception handler's answer.
        exchange.getAttributes().remove(HandlerMapping.PRODUCIBLE_MEDIA_TYPES_ATTRIBUTE);
        return own.invoke(exchange, new BindingContext(), refusal, handler)
                .flatMap(result -> context.getBeanProvider(HandlerResultHandler.class)
                        .orderedStream()
                        .filter(renderer -> renderer.supports(result))
                        .findFirst()
                        .orElseThrow()
                        .handleResult(exchange, result))
                .onErrorResume(failure ->
                        instead("The @ExceptionHandler for refusals", failure, exchange, refusal.decision()));
    }

    private void writeHead(ServerWebExchange exchange, Decision refusal) {
        ServerHttpResponse response = exchange.getResponse();
        ReactiveHeaders target = new ReactiveHeaders(response.getHeaders());
        Refusals.OF_THE_BODY.forEach(name -> target.set(name, null));
        response.setStatusCode(Refusals.status(refusal));
        response.getHeaders().setCacheControl("no-store");
        headers.write(refusal, Refusals.status(refusal).value(), target);
        Optional.ofNullable(LimitedExchange.of(exchange)).ifPresent(limited -> limited.answerWith(refusal));
    }

    private Mono<Void> writeBody(ServerWebExchange exchange, Decision refusal) {
        return Mono.defer(() -> writer.get().write(exchange, refusal))
                .onErrorResume(failure -> instead("The ReactiveRejectionWriter", failure, exchange, refusal));
    }

    private static Mono<Void> instead(String culprit, Throwable failure, ServerWebExchange exchange, Decision refusal) {
        if (exchange.getResponse().isCommitted()) {
            return Mono.error(failure);
        }
        LOG.failure(culprit, failure, "The default body is sent instead.");
        return writeProblem(exchange, refusal);
    }

    private static Mono<Void> writeProblem(ServerWebExchange exchange, Decision refusal) {
        byte[] body = Refusals.problem(refusal).getBytes(US_ASCII);
        ServerHttpResponse response = exchange.getResponse();
        response.getHeaders().setContentType(MediaType.APPLICATION_PROBLEM_JSON);
        response.getHeaders().setContentLength(body.length);
        return response.writeWith(Mono.just(response.bufferFactory().wrap(body)));
    }

    /** Without the headers that the application would have given the request, a browser shows a network error instead of the 429. */
    private Mono<Void> applyCors(ServerWebExchange exchange) {
        BooleanSupplier allowed = () -> exchange.getResponse().getHeaders().getAccessControlAllowOrigin() != null;
        if (exchange.getRequest().getHeaders().getOrigin() == null || allowed.getAsBoolean()) {
            return Mono.empty();
        }
        Flux<Object> filters = securityFilters
                .apply(exchange)
                .ofType(CorsWebFilter.class)
                .concatWith(Flux.fromStream(
                        () -> context.getBeanProvider(CorsWebFilter.class).orderedStream()))
                .concatMap(filter ->
                        filter.filter(exchange, passed -> Mono.empty()).thenReturn(filter));
        // A mapping applies the settings of the handler that it finds.
        Flux<Object> mappings = Flux.fromStream(
                        () -> context.getBeanProvider(HandlerMapping.class).orderedStream())
                .concatMap(mapping -> mapping.getHandler(exchange))
                .take(1);
        return filters.concatWith(mappings)
                .takeUntil(applied ->
                        allowed.getAsBoolean() || exchange.getResponse().getStatusCode() == HttpStatus.FORBIDDEN)
                .then()
                // Then no handler would take it, and the application would not have allowed the origin either.
                .onErrorComplete();
    }

    /** For the uri tag of Boot's HTTP metrics. It is always a pattern, so callers cannot add values to the tag. */
    private void nameRoute(ServerWebExchange exchange) {
        ServerHttpRequest request = exchange.getRequest();
        ServerRequestObservationContext.findCurrent(exchange.getAttributes())
                .filter(observed -> observed.getPathPattern() == null)
                .ifPresent(observed -> routes.find(
                                request.getMethod().name(), request.getPath().pathWithinApplication())
                        .or(() -> Optional.ofNullable(LimitedExchange.of(exchange))
                                .flatMap(limited -> Refusals.rulePattern(limited.request())))
                        .ifPresent(observed::setPathPattern));
    }
}
