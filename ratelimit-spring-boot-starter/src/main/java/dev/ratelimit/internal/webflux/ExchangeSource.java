package dev.ratelimit.internal.webflux;

import dev.ratelimit.Client;
import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.http.Arrival;
import dev.ratelimit.internal.http.RequestSource;
import dev.ratelimit.internal.http.Requests;
import dev.ratelimit.internal.key.Address;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.reactor.ReactiveRequest;
import dev.ratelimit.internal.support.Waiter;
import dev.ratelimit.reactive.ReactiveClientResolver;
import dev.ratelimit.reactive.ReactiveKeyResolver;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.PathContainer;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.util.context.Context;

/** What a WebFlux request holds. The pipeline reads without waiting, so whatever takes time is fetched first. */
final class ExchangeSource extends RequestSource implements Arrival {

    private static final String MAPPING = "org.springframework.web.reactive.HandlerMapping.";
    private static final String CLIENT = "";
    private static final Address LOOPBACK = Objects.requireNonNull(Address.parse("127.0.0.1"));

    private final ServerHttpRequest arrived;
    // By the name of the key resolver.
    private final Map<String, CompletableFuture<? extends Optional<?>>> answers = new ConcurrentHashMap<>();
    private volatile ServerWebExchange exchange;
    private volatile Identity user = Identity.NONE;
    private volatile @Nullable KeptForm form;

    /** {@code arrived} is the request before Spring acted on its forwarded headers. */
    ExchangeSource(ServerWebExchange exchange, ServerHttpRequest arrived, Requests requests) {
        super(requests);
        this.exchange = exchange;
        this.arrived = arrived;
    }

    /** Filters wrap the exchange as it travels, so the latest knows most. */
    void follow(ServerWebExchange wrapped) {
        exchange = wrapped;
    }

    void keep(KeptForm kept) {
        form = kept;
        exchange = kept;
    }

    /** What the resolvers said before sign-in no longer holds. */
    void forgetAnswers() {
        answers.clear();
    }

    /** Fetches the user, and asks each resolver that the caller or these rules need, once. */
    Mono<Void> fetch(List<Rule> rules) {
        Mono<?> fetched = exchange.getPrincipal()
                .doOnNext(principal -> user = requests.identity().of(principal))
                // The application may not need its user for this request.
                .doOnError(failure ->
                        requests.log().failure("Loading the signed-in user", failure, "The caller counts by address."))
                .onErrorComplete();
        if (requests.stages().resolver()) {
            fetched = fetched.then(ask(
                    CLIENT, () -> ((ReactiveClientResolver) requests.resolver().get()).resolve(exchange)));
        }
        List<KeyPart> parts =
                new ArrayList<>(List.of(requests.callers().options().key()));
        for (Rule rule : rules) {
            parts.addAll(rule.key());
            rule.condition().when().forEach(term -> parts.add(term.part()));
            rule.condition().unless().forEach(term -> parts.add(term.part()));
        }
        for (KeyPart part : parts) {
            if (part != null && part.source() == KeyPart.Source.BEAN) {
                fetched = fetched.then(ask(
                        part.name(),
                        () -> requests.beans()
                                .getBean(part.name(), ReactiveKeyResolver.class)
                                .resolve(exchange)));
            }
        }
        return fetched.then();
    }

    /** Null for a mock, which has no server. */
    @Nullable
    Object serversOwn() {
        ServerHttpRequest own = arrived;
        while (own instanceof ServerHttpRequestDecorator decorator) {
            own = decorator.getDelegate();
        }
        try {
            return ServerHttpRequestDecorator.getNativeRequest(own);
        } catch (IllegalArgumentException | IllegalStateException mock) {
            return null;
        }
    }

    /** A test without a server calls from the same address as under MockMvc. */
    @Override
    public Address reported() {
        return arrived.getRemoteAddress() == null && serversOwn() == null
                ? LOOPBACK
                : Arrival.of(arrived.getRemoteAddress());
    }

    @Override
    public @Nullable Address socket() {
        Object own = serversOwn();
        return own == null ? null : Sockets.peer(own);
    }

    @Override
    public String lines(String header) {
        List<String> lines = new ReactiveHeaders(arrived.getHeaders()).lines(header);
        return lines.isEmpty() ? "" : String.join(",", lines);
    }

    @Override
    public String handlerPattern() {
        return Objects.toString(exchange.getAttribute(MAPPING + "bestMatchingPattern"), "");
    }

    @Override
    protected @Nullable String parameter(String name) {
        KeptForm kept = form;
        String inForm = kept == null ? null : kept.fieldForRule(name);
        List<String> inQuery = exchange.getRequest().getQueryParams().get(name);
        return inQuery == null ? inForm : Objects.requireNonNullElse(inQuery.get(0), "");
    }

    @Override
    protected String method() {
        return exchange.getRequest().getMethod().name();
    }

    @Override
    protected PathContainer path() {
        return exchange.getRequest().getPath().pathWithinApplication();
    }

    /** A name with an underscore is no host to {@link URI}, and still reaches the server. */
    @Override
    protected String host() {
        URI uri = exchange.getRequest().getURI();
        return uri.getHost() != null
                ? uri.getHost()
                : Objects.toString(uri.getRawAuthority(), "").replaceFirst(":\\d*$", "");
    }

    @Override
    protected @Nullable String header(String name) {
        return exchange.getRequest().getHeaders().getFirst(name);
    }

    @Override
    protected List<String> headers(String name) {
        return new ReactiveHeaders(exchange.getRequest().getHeaders()).lines(name);
    }

    @Override
    protected @Nullable String variable(String name) {
        return exchange.getAttributes().get(MAPPING + "uriTemplateVariables") instanceof Map<?, ?> variables
                ? (String) variables.get(name)
                : null;
    }

    @Override
    protected Arrival arrival() {
        return this;
    }

    @Override
    protected Identity identity() {
        return user;
    }

    @Override
    protected Optional<Client> client() {
        return answer(CLIENT).map(Client.class::cast);
    }

    @Override
    protected Optional<String> bean(String name) {
        return answer(name).map(String.class::cast);
    }

    /** A resolver's own limited calls are outside the request, or they would wait for its answer. */
    private Mono<?> ask(String name, Supplier<Mono<?>> resolver) {
        return Mono.deferContextual(context -> {
            CompletableFuture<Optional<?>> own = new CompletableFuture<>();
            CompletableFuture<?> earlier = answers.putIfAbsent(name, own);
            if (earlier == null) {
                Mono.defer(resolver)
                        .singleOptional()
                        .subscribe(
                                own::complete,
                                own::completeExceptionally,
                                null,
                                Context.of(context).delete(ReactiveRequest.class));
            }
            return Mono.fromFuture((earlier != null ? earlier : own).handle((answer, failure) -> true));
        });
    }

    /** Throws what the resolver failed with. */
    private Optional<?> answer(String name) {
        CompletableFuture<? extends Optional<?>> answer = answers.get(name);
        return answer != null && answer.isDone() ? Waiter.join(answer) : Optional.empty();
    }
}
