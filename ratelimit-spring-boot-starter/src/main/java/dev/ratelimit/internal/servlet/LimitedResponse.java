package dev.ratelimit.internal.servlet;

import dev.ratelimit.Decision;
import dev.ratelimit.internal.engine.Admission;
import dev.ratelimit.internal.http.LimitHeaders;
import dev.ratelimit.internal.route.RequestPaths;
import dev.ratelimit.internal.servlet.LastByte.WatchedStream;
import dev.ratelimit.internal.servlet.LastByte.WatchedWriter;
import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpServletResponseWrapper;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.Collection;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.web.method.HandlerMethod;

/**
 * Writes the limit headers at the last moment, when every stage has spoken and the status and CORS headers are known.
 * It also tells {@link LastByte} of all that can complete the reply.
 */
public final class LimitedResponse extends HttpServletResponseWrapper {

    private static final String ATTRIBUTE = LimitedResponse.class.getName();

    private final HttpServletRequest request;
    private final Admission admission;
    private final LimitHeaders headers;
    private final Runnable onRefusal;
    private final IntConsumer onEnd;
    private final LastByte lastByte;
    private final CompletableFuture<Boolean> brokenOff = new CompletableFuture<>();
    private @Nullable Decision written;
    private @Nullable Decision refusal;

    public LimitedResponse(
            HttpServletRequest request,
            HttpServletResponse response,
            Admission admission,
            LimitHeaders headers,
            Runnable onRefusal,
            IntConsumer onEnd) {
        super(response);
        this.request = request;
        this.admission = admission;
        this.headers = headers;
        this.onRefusal = onRefusal;
        this.onEnd = onEnd;
        lastByte = new LastByte(request, response, admission, onEnd);
        if (request.getAttribute(ATTRIBUTE) == null) {
            request.setAttribute(ATTRIBUTE, this);
        }
    }

    /** The same around the server's own response, which is not this one's if an earlier filter has wrapped it. */
    public LimitedResponse around(ServletResponse original) {
        if (original.equals(getResponse())) {
            return this;
        }
        LimitedResponse other =
                new LimitedResponse(request, (HttpServletResponse) original, admission, headers, onRefusal, onEnd);
        other.whenBrokenOff(this::breakOff);
        return other;
    }

    /** Whether the request holds something that its caller's next one could need. */
    public boolean endsBeforeLastByte() {
        return lastByte.matters();
    }

    /** The application has done with the reply, and the server is about to send the rest. */
    public void end() {
        lastByte.end();
    }

    public static Optional<LimitedResponse> of(ServletRequest request) {
        return Optional.ofNullable((LimitedResponse) request.getAttribute(ATTRIBUTE));
    }

    /** Writes the headers of a response that had no body. An async one is left to the thread that completes it. */
    public static void finish(ServletRequest request) {
        if (!request.isAsyncStarted()) {
            of(request).ifPresent(LimitedResponse::writeHeaders);
        }
    }

    /** Writes the headers now if the servlet is not Spring MVC's, since it may write past this wrapper. */
    public void writeAheadOfOtherServlets() {
        if (RequestPaths.goesToAnotherServlet(request)) {
            writeHeaders();
        }
    }

    /** Writes the headers now if the handler returns nothing, since {@code startAsync()} leads past this wrapper. */
    public static void writeAheadOf(Object handler, ServletRequest request) {
        if (handler instanceof HandlerMethod method && method.isVoid()) {
            of(request).ifPresent(LimitedResponse::writeHeaders);
        }
    }

    /** An exception is on its way to the container, which can only drop the connection if the response has begun. */
    public void failed() {
        lastByte.bodyDropped();
        if (isCommitted()) {
            breakOff();
        }
    }

    /** Runs this once nothing more can be sent, which may already be so. */
    @SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for it.
    public void whenBrokenOff(Runnable action) {
        brokenOff.thenRun(action);
    }

    /** From now on the headers are this refusal's, even if it came from outside the request's admission. */
    synchronized void refuse(Decision decision) {
        onRefusal.run();
        refusal = decision;
        writeHeaders();
    }

    @Override
    public ServletOutputStream getOutputStream() throws IOException {
        writeHeaders();
        ServletOutputStream body = super.getOutputStream();
        boolean watched = lastByte.matters() || (admission.decision() != null && request.isAsyncStarted());
        return watched ? new WatchedStream(body, getCharacterEncoding(), lastByte, this::breakOff) : body;
    }

    @Override
    public PrintWriter getWriter() throws IOException {
        writeHeaders();
        PrintWriter body = super.getWriter();
        return lastByte.matters() ? WatchedWriter.around(body, getCharacterEncoding(), lastByte) : body;
    }

    @Override
    public void flushBuffer() throws IOException {
        writeHeaders();
        WatchedStream.watch(() -> lastByte.flush(super::flushBuffer), this::breakOff);
    }

    @Override
    public void setContentLength(int length) {
        lastByte.beforeLength(length);
        super.setContentLength(length);
    }

    @Override
    public void setContentLengthLong(long length) {
        lastByte.beforeLength(length);
        super.setContentLengthLong(length);
    }

    @Override
    public void setHeader(String name, String value) {
        noteLength(name, value);
        super.setHeader(name, value);
    }

    @Override
    public void addHeader(String name, String value) {
        noteLength(name, value);
        super.addHeader(name, value);
    }

    @Override
    public void setIntHeader(String name, int value) {
        noteLength(name, Integer.toString(value));
        super.setIntHeader(name, value);
    }

    @Override
    public void addIntHeader(String name, int value) {
        noteLength(name, Integer.toString(value));
        super.addIntHeader(name, value);
    }

    @Override
    public void sendError(int status) throws IOException {
        write(status);
        lastByte.bodyDropped();
        super.sendError(status);
    }

    @Override
    public void sendError(int status, String message) throws IOException {
        write(status);
        lastByte.bodyDropped();
        super.sendError(status, message);
    }

    @Override
    public void sendRedirect(String location) throws IOException {
        beforeRedirect(SC_FOUND);
        super.sendRedirect(location);
    }

    // These three are new in Servlet 6.1. On 6.0 nobody can call them.
    @Override
    public void sendRedirect(String location, int status) throws IOException {
        sendRedirect(location, status, true);
    }

    @Override
    public void sendRedirect(String location, boolean clearBuffer) throws IOException {
        sendRedirect(location, SC_FOUND, clearBuffer);
    }

    @Override
    public void sendRedirect(String location, int status, boolean clearBuffer) throws IOException {
        beforeRedirect(status);
        super.sendRedirect(location, status, clearBuffer);
    }

    @Override
    public synchronized void reset() {
        super.reset();
        written = null;
        lastByte.bodyDropped();
        lastByte.beforeLength(-1);
    }

    @Override
    public void resetBuffer() {
        super.resetBuffer();
        lastByte.bodyDropped();
    }

    private void beforeRedirect(int status) {
        write(status);
        if (!isCommitted()) {
            lastByte.end(status);
        }
    }

    private void noteLength(String name, @Nullable String value) {
        if (HttpHeaders.CONTENT_LENGTH.equalsIgnoreCase(name)) {
            lastByte.beforeLength(length(value));
        }
    }

    /** Negative if the text is no length. */
    private static long length(@Nullable String text) {
        try {
            return text == null ? -1 : Long.parseLong(text);
        } catch (NumberFormatException notALength) {
            return -1;
        }
    }

    private void breakOff() {
        brokenOff.complete(true);
    }

    /** Writes them as far as they are known. */
    public void writeHeaders() {
        write(getStatus());
    }

    @SuppressWarnings("ReferenceEquality") // Each stage that has a say makes a new decision.
    private synchronized void write(int status) {
        Decision decision = refusal != null ? refusal : admission.shown();
        if (decision == null || isCommitted()) {
            return;
        }
        if (decision != written || status / 100 == 3) {
            written = decision;
            headers.write(decision, status, new Headers(this));
        }
        headers.expose(new Headers(this));
    }

    record Headers(HttpServletResponse response) implements LimitHeaders.Target {

        @Override
        public boolean has(String name) {
            return response.containsHeader(name);
        }

        @Override
        public Collection<String> lines(String name) {
            return response.getHeaders(name);
        }

        /** Null removes a header only from Servlet 6.1 on. */
        @Override
        public void set(String name, @Nullable String value) {
            response.setHeader(name, value);
        }
    }
}
