package dev.ratelimit.internal.http;

import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.engine.Request;
import dev.ratelimit.internal.engine.RuleDecision;
import dev.ratelimit.internal.support.Causes;
import java.lang.reflect.Method;
import java.lang.reflect.UndeclaredThrowableException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.http.HttpStatus;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.method.ControllerAdviceBean;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.method.annotation.ExceptionHandlerMethodResolver;

/** What the answer to a refusal says. */
public final class Refusals {

    /** The headers that go when a refusal takes the place of a body that was begun. */
    public static final Set<String> OF_THE_BODY =
            Set.of("content-type", "content-length", "content-disposition", "content-range", "etag", "last-modified");

    private static final String TYPES = "https://iana.org/assignments/http-problem-types#";

    // By name, since a WebFlux application has no Servlet API.
    private static final Set<String> WRAPPERS = Set.of(
            "jakarta.servlet.ServletException",
            CompletionException.class.getName(),
            ExecutionException.class.getName(),
            UndeclaredThrowableException.class.getName());

    private Refusals() {}

    /** Looks only through wrappers that frameworks add. An exception of the application's own is its own to answer. */
    public static @Nullable RateLimitExceededException in(Throwable failure) {
        Throwable first = Causes.of(failure)
                .dropWhile(cause -> isWrapper(cause.getClass()))
                .findFirst()
                .orElse(null);
        return first instanceof RateLimitExceededException refusal ? refusal : null;
    }

    public static HttpStatus status(Decision refusal) {
        RuleDecision deciding = RuleDecision.deciding(refusal);
        return switch (refusal.outcome()) {
            case BLOCKED -> HttpStatus.FORBIDDEN;
            case UNAVAILABLE, PAUSED -> HttpStatus.SERVICE_UNAVAILABLE;
            default ->
                deciding != null && deciding.shedsLoad()
                        ? HttpStatus.SERVICE_UNAVAILABLE
                        : HttpStatus.TOO_MANY_REQUESTS;
        };
    }

    /** The pattern by which the request met its first rule. It names the route where no handler's does. */
    public static Optional<String> rulePattern(Request request) {
        return request.route().matches().stream().findFirst().map(Request.Match::patternText);
    }

    /** The default body, as RFC 9457 has it. Rule names and limits are ASCII and need no escaping, and nothing else varies. */
    public static String problem(Decision decision) {
        HttpStatus status = status(decision);
        String rules = decision.results().stream()
                .filter(result -> !result.allowed() && !result.rule().isEmpty())
                .map(result -> '"' + result.rule() + '"')
                .collect(Collectors.joining(","));
        return "{\"type\":\"" + type(decision) + "\",\"title\":\"" + status.getReasonPhrase()
                + "\",\"status\":" + status.value() + ",\"detail\":\"" + detail(decision)
                + "\",\"violated-policies\":[" + rules + "]" + limit(decision) + "}";
    }

    private static boolean isWrapper(@Nullable Class<?> type) {
        return type != null && (WRAPPERS.contains(type.getName()) || isWrapper(type.getSuperclass()));
    }

    private static String limit(Decision decision) {
        return Optional.ofNullable(RuleDecision.deciding(decision))
                .flatMap(RuleDecision::refusingLimit)
                .map(limit -> ",\"limit\":\"" + limit + '"')
                .orElse("");
    }

    private static String type(Decision decision) {
        return switch (decision.outcome()) {
            case BLOCKED -> "about:blank";
            case BANNED -> TYPES + "abnormal-usage-detected";
            case UNAVAILABLE, PAUSED -> TYPES + "temporary-reduced-capacity";
            default ->
                TYPES
                        + (status(decision) == HttpStatus.SERVICE_UNAVAILABLE
                                ? "temporary-reduced-capacity"
                                : "quota-exceeded");
        };
    }

    private static String detail(Decision decision) {
        String rule = "'" + decision.rule() + "'";
        return switch (decision.outcome()) {
            case BLOCKED -> "Requests from this address are blocked.";
            case BANNED -> "This client is banned for a while.";
            case UNAVAILABLE ->
                RuleDecision.deciding(decision) == null && decision.rule().equals("overload")
                        ? "The server is overloaded."
                        : "The rate limit " + rule + " cannot be checked right now.";
            case PAUSED -> "Calls under the rate limit " + rule + " cannot be made right now.";
            case NO_QUOTA -> "The rate limit " + rule + " allows this client no requests.";
            case COST_TOO_HIGH ->
                "The cost of this request exceeds the capacity of the rate limit " + rule + ", which is "
                        + decision.limit() + ". Waiting will not help.";
            default -> "The rate limit " + rule + " is exceeded.";
        };
    }

    /** Finds the {@code @ExceptionHandler} that names {@link RateLimitExceededException}, and never a catch-all. */
    public static final class Handlers {

        private final Map<Class<?>, Optional<Method>> methods = new ConcurrentHashMap<>();
        private final Supplier<List<ControllerAdviceBean>> advice;

        public Handlers(ApplicationContext context) {
            advice = SingletonSupplier.of(() -> ControllerAdviceBean.findAnnotatedBeans(context).stream()
                    .filter(bean -> in(bean.getBeanType()).isPresent())
                    .toList());
        }

        /** The controller's own, or else that of the first advice that applies. A refusal in a filter has no controller. */
        public Optional<HandlerMethod> find(@Nullable HandlerMethod refused) {
            Class<?> controller = refused == null ? null : refused.getBeanType();
            if (refused != null && in(controller).isPresent()) {
                return in(controller)
                        .map(own -> new HandlerMethod(
                                refused.createWithResolvedBean().getBean(), own));
            }
            for (ControllerAdviceBean bean : advice.get()) {
                if (bean.isApplicableToBeanType(controller)) {
                    return in(bean.getBeanType()).map(shared -> new HandlerMethod(bean.resolveBean(), shared));
                }
            }
            return Optional.empty();
        }

        /** Without any, a refusal in a filter need not make an exception. */
        public boolean hasAdvice() {
            return !advice.get().isEmpty();
        }

        private Optional<Method> in(@Nullable Class<?> type) {
            return type == null ? Optional.empty() : methods.computeIfAbsent(type, Handlers::declaredIn);
        }

        private static Optional<Method> declaredIn(Class<?> type) {
            Method method = new ExceptionHandlerMethodResolver(type)
                    .resolveMethodByExceptionType(RateLimitExceededException.class);
            if (method == null) {
                return Optional.empty();
            }
            ExceptionHandler mapping = AnnotatedElementUtils.findMergedAnnotation(method, ExceptionHandler.class);
            Class<?>[] named =
                    mapping == null || mapping.value().length == 0 ? method.getParameterTypes() : mapping.value();
            return List.of(named).contains(RateLimitExceededException.class) ? Optional.of(method) : Optional.empty();
        }
    }
}
