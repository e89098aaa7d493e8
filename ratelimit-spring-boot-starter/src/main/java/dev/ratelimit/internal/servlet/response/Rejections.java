package dev.ratelimit.internal.servlet.response;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.engine.RuleDecision;
import dev.ratelimit.internal.support.Causes;
import dev.ratelimit.internal.support.SparseLog;
import dev.ratelimit.web.RejectionWriter;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.lang.reflect.UndeclaredThrowableException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.web.filter.ServerHttpObservationFilter;

/** Answers a refusal, in the same way wherever it came from. */
public final class Rejections {

    private static final RejectionWriter DEFAULT_BODY = new ProblemWriter();
    private static final Set<String> OF_THE_BODY =
            Set.of("content-type", "content-length", "content-disposition", "content-range", "etag", "last-modified");

    private final LimitHeaders headers;
    private final Cors cors;
    private final Mvc mvc;
    private final Supplier<Optional<RejectionWriter>> writer;
    private final SparseLog log = new SparseLog(Rejections.class);

    /** What a refusal in a filter needs of Spring MVC, which the request never reached. */
    public interface Mvc {
        Mvc ABSENT = new Mvc() {};

        /** Whether one of the application's exception handlers has answered. */
        default boolean answer(HttpServletRequest request, HttpServletResponse response, Decision refusal) {
            return false;
        }

        /** The pattern of the controller method that the request was on its way to. */
        default Optional<String> route(HttpServletRequest request) {
            return Optional.empty();
        }
    }

    public Rejections(LimitHeaders headers, Cors cors, Mvc mvc, Supplier<Optional<RejectionWriter>> writer) {
        this.headers = headers;
        this.cors = cors;
        this.mvc = mvc;
        this.writer = writer;
    }

    /** Looks only through wrappers that frameworks add. An exception of the application's own is its own to answer. */
    public static @Nullable RateLimitExceededException refusalIn(Throwable failure) {
        return Causes.of(failure)
                .dropWhile(cause -> cause instanceof ServletException
                        || cause instanceof CompletionException
                        || cause instanceof ExecutionException
                        || cause instanceof UndeclaredThrowableException)
                .limit(1)
                .filter(RateLimitExceededException.class::isInstance)
                .map(RateLimitExceededException.class::cast)
                .findFirst()
                .orElse(null);
    }

    static HttpStatus status(Decision refusal) {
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

    /** Does what the rest of the chain would have done: names the route, applies CORS, and asks the exception handlers. */
    public void answerInFilter(
            HttpServletRequest request,
            HttpServletResponse response,
            Decision refusal,
            Supplier<Optional<String>> rulePattern)
            throws IOException {
        nameRoute(request, rulePattern);
        cors.apply(request, response);
        writeHead(request, response, refusal);
        if (refusal.outcome() == Decision.Outcome.BLOCKED) {
            writeBody(request, response, refusal);
            return;
        }
        HttpServletResponse body = UploadDrain.bufferIfUpload(request, response);
        if (!mvc.answer(request, body, refusal)) {
            writeBody(request, body, refusal);
        }
        UploadDrain.send(request, body);
    }

    void writeHead(HttpServletRequest request, HttpServletResponse response, Decision refusal) {
        startOver(response);
        response.setStatus(status(refusal).value());
        response.setHeader(HttpHeaders.CACHE_CONTROL, "no-store");
        LimitedResponse.of(request)
                .ifPresentOrElse(
                        limited -> limited.refuse(refusal),
                        () -> headers.write(refusal, response.getStatus(), response));
    }

    void writeBody(HttpServletRequest request, HttpServletResponse response, Decision refusal) throws IOException {
        try {
            writer.get().orElse(DEFAULT_BODY).write(request, response, refusal);
        } catch (RuntimeException e) {
            log.failure("The RejectionWriter", e, "The default body is sent instead.");
            if (!response.isCommitted()) {
                response.resetBuffer();
                DEFAULT_BODY.write(request, response, refusal);
            }
        }
    }

    /** For the uri tag of Boot's HTTP metrics. It is always a pattern, so callers cannot add values to the tag. */
    private void nameRoute(HttpServletRequest request, Supplier<Optional<String>> rulePattern) {
        ServerHttpObservationFilter.findObservationContext(request)
                .filter(observed -> observed.getPathPattern() == null)
                .ifPresent(observed -> mvc.route(request).or(rulePattern).ifPresent(observed::setPathPattern));
    }

    /** Drops a body that was begun, and the limit headers written for a pass. Before Servlet 6.1, only a reset removes a header. */
    private void startOver(HttpServletResponse response) {
        Map<String, List<String>> kept = new LinkedHashMap<>();
        for (String name : response.getHeaderNames()) {
            if (!headers.givesFigures(name) && !OF_THE_BODY.contains(name.toLowerCase(Locale.ROOT))) {
                kept.put(name, List.copyOf(response.getHeaders(name)));
            }
        }
        response.reset();
        kept.forEach((name, values) -> {
            // A container may have put its own back, such as Date.
            values.stream().limit(1).forEach(value -> response.setHeader(name, value));
            values.stream().skip(1).forEach(value -> response.addHeader(name, value));
        });
    }

    /** The default body of a refusal, as RFC 9457 has it. Rule names and limits need no escaping, and nothing else varies. */
    private static final class ProblemWriter implements RejectionWriter {

        private static final String TYPES = "https://iana.org/assignments/http-problem-types#";

        @Override
        public void write(HttpServletRequest request, HttpServletResponse response, Decision decision)
                throws IOException {
            HttpStatus status = status(decision);
            String rules = decision.results().stream()
                    .filter(result -> !result.allowed() && !result.rule().isEmpty())
                    .map(result -> '"' + result.rule() + '"')
                    .collect(Collectors.joining(","));
            String body = "{\"type\":\"" + type(decision) + "\",\"title\":\"" + status.getReasonPhrase()
                    + "\",\"status\":" + status.value() + ",\"detail\":\"" + detail(decision)
                    + "\",\"violated-policies\":[" + rules + "]" + limit(decision) + "}";
            response.setContentType(MediaType.APPLICATION_PROBLEM_JSON_VALUE);
            response.setContentLength(body.length());
            try {
                response.getOutputStream().write(body.getBytes(US_ASCII));
            } catch (IllegalStateException handlerTookTheWriter) {
                response.getWriter().write(body);
            }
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
                case UNAVAILABLE -> "The rate limit " + rule + " cannot be checked right now.";
                case PAUSED -> "Calls under the rate limit " + rule + " cannot be made right now.";
                case NO_QUOTA -> "The rate limit " + rule + " allows this client no requests.";
                case COST_TOO_HIGH ->
                    "The cost of this request exceeds the capacity of the rate limit " + rule + ", which is "
                            + decision.limit() + ". Waiting will not help.";
                default -> "The rate limit " + rule + " is exceeded.";
            };
        }
    }
}
