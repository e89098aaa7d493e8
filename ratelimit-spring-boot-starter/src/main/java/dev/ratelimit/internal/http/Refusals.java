package dev.ratelimit.internal.http;

import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.engine.RuleDecision;
import dev.ratelimit.internal.support.Causes;
import java.lang.reflect.Method;
import java.lang.reflect.UndeclaredThrowableException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.ExceptionHandler;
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

    /** The {@code @ExceptionHandler} that names {@link RateLimitExceededException}, and never a catch-all. */
    public static Optional<Method> handlerIn(ExceptionHandlerMethodResolver methods) {
        return Optional.ofNullable(methods.resolveMethodByExceptionType(RateLimitExceededException.class))
                .filter(method -> {
                    ExceptionHandler mapping =
                            AnnotatedElementUtils.findMergedAnnotation(method, ExceptionHandler.class);
                    Class<?>[] named = mapping == null || mapping.value().length == 0
                            ? method.getParameterTypes()
                            : mapping.value();
                    return List.of(named).contains(RateLimitExceededException.class);
                });
    }

    public static HttpStatus status(Decision refusal) {
        return switch (refusal.outcome()) {
            case BLOCKED -> HttpStatus.FORBIDDEN;
            case UNAVAILABLE, PAUSED -> HttpStatus.SERVICE_UNAVAILABLE;
            default ->
                Optional.ofNullable(RuleDecision.deciding(refusal))
                                .filter(RuleDecision::shedsLoad)
                                .isPresent()
                        ? HttpStatus.SERVICE_UNAVAILABLE
                        : HttpStatus.TOO_MANY_REQUESTS;
        };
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
}
