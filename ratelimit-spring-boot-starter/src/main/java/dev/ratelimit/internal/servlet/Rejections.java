package dev.ratelimit.internal.servlet;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.ratelimit.Decision;
import dev.ratelimit.internal.http.HandlerRoutes;
import dev.ratelimit.internal.http.LimitHeaders;
import dev.ratelimit.internal.http.Refusals;
import dev.ratelimit.internal.support.SparseLog;
import dev.ratelimit.web.RejectionWriter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.springframework.context.ApplicationContext;
import org.springframework.http.HttpHeaders;
import org.springframework.http.MediaType;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.filter.ServerHttpObservationFilter;

/** Answers a refusal, in the same way wherever it came from. */
final class Rejections {

    private static final RejectionWriter DEFAULT_BODY = Rejections::writeProblem;

    private final LimitHeaders headers;
    private final Cors cors;
    private final HandlerRoutes routes;
    private final Advice advice;
    private final Supplier<RejectionWriter> writer;
    private final SparseLog log = new SparseLog(Rejections.class);

    /** The application's exception handlers in Spring MVC, which a request that is refused in a filter never reached. */
    interface Advice {

        /** Whether one of them has answered. */
        boolean answer(HttpServletRequest request, HttpServletResponse response, Decision refusal);
    }

    Rejections(LimitHeaders headers, ApplicationContext context) {
        this.headers = headers;
        cors = new Cors(context);
        routes = HandlerRoutes.in(context);
        advice = context.getBeanProvider(Advice.class).getIfAvailable(() -> (request, response, refusal) -> false);
        writer = SingletonSupplier.of(
                () -> context.getBeanProvider(RejectionWriter.class).getIfAvailable(() -> DEFAULT_BODY));
    }

    /** Does what the rest of the chain would have done: names the route, applies CORS, and asks the exception handlers. */
    void answerInFilter(HttpServletRequest request, HttpServletResponse response, Decision refusal) throws IOException {
        nameRoute(request);
        cors.apply(request, response);
        writeHead(request, response, refusal);
        if (refusal.outcome() == Decision.Outcome.BLOCKED) {
            writeBody(request, response, refusal);
            return;
        }
        HttpServletResponse body = UploadDrain.bufferIfUpload(request, response);
        if (!advice.answer(request, body, refusal)) {
            writeBody(request, body, refusal);
        }
        UploadDrain.send(request, body);
    }

    void writeHead(HttpServletRequest request, HttpServletResponse response, Decision refusal) {
        startOver(response);
        response.setStatus(Refusals.status(refusal).value());
        response.setHeader(HttpHeaders.CACHE_CONTROL, "no-store");
        LimitedRequest limited = LimitedRequest.of(request);
        if (limited != null) {
            limited.response().refuse(refusal);
        } else {
            headers.write(refusal, response.getStatus(), new LimitedResponse.Headers(response));
        }
    }

    void writeBody(HttpServletRequest request, HttpServletResponse response, Decision refusal) throws IOException {
        try {
            writer.get().write(request, response, refusal);
        } catch (RuntimeException e) {
            log.failure("The RejectionWriter", e, "The default body is sent instead.");
            if (!response.isCommitted()) {
                response.resetBuffer();
                DEFAULT_BODY.write(request, response, refusal);
            }
        }
    }

    /** For the uri tag of Boot's HTTP metrics. It is always a pattern, so callers cannot add values to the tag. */
    private void nameRoute(HttpServletRequest request) {
        ServerHttpObservationFilter.findObservationContext(request)
                .filter(observed -> observed.getPathPattern() == null)
                .ifPresent(observed -> handlerPattern(request)
                        .or(() -> Optional.ofNullable(LimitedRequest.of(request))
                                .flatMap(limited -> Refusals.rulePattern(limited.request())))
                        .ifPresent(observed::setPathPattern));
    }

    private Optional<String> handlerPattern(HttpServletRequest request) {
        return ServletSource.isAnotherServlet(request.getHttpServletMapping())
                ? Optional.empty()
                : routes.find(request.getMethod(), ServletSource.pathOf(request));
    }

    /** Drops a body that was begun, and the limit headers written for a pass. Before Servlet 6.1, only a reset removes a header. */
    private void startOver(HttpServletResponse response) {
        Map<String, List<String>> kept = new LinkedHashMap<>();
        for (String name : response.getHeaderNames()) {
            if (!headers.givesFigures(name) && !Refusals.OF_THE_BODY.contains(name.toLowerCase(Locale.ROOT))) {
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

    private static void writeProblem(HttpServletRequest request, HttpServletResponse response, Decision decision)
            throws IOException {
        String body = Refusals.problem(decision);
        response.setContentType(MediaType.APPLICATION_PROBLEM_JSON_VALUE);
        response.setContentLength(body.length());
        try {
            response.getOutputStream().write(body.getBytes(US_ASCII));
        } catch (IllegalStateException handlerTookTheWriter) {
            response.getWriter().write(body);
        }
    }
}
