package dev.ratelimit.internal.servlet;

import dev.ratelimit.Decision;
import dev.ratelimit.internal.engine.Request;
import dev.ratelimit.internal.http.LimitHeaders;
import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpServletResponseWrapper;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.Collection;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.web.method.HandlerMethod;

/**
 * Writes the limit headers at the last moment, when every stage has spoken and the status and CORS headers are known.
 * It also tells {@link LastByte} of all that can complete the reply.
 */
final class LimitedResponse extends HttpServletResponseWrapper {

    private final HttpServletRequest arrived;
    private final Request request;
    private final LimitHeaders headers;
    private final CompletableFuture<Boolean> brokenOff = new CompletableFuture<>();
    private @Nullable Decision written;
    private volatile @Nullable Decision refusal;
    private long declaredLength = -1;
    // Most requests hold nothing that their end gives back, and never have one.
    private volatile @Nullable LastByte lastByte;

    LimitedResponse(HttpServletRequest arrived, HttpServletResponse response, Request request, LimitHeaders headers) {
        super(response);
        this.arrived = arrived;
        this.request = request;
        this.headers = headers;
    }

    /** The same around the server's own response, which is not this one's if an earlier filter has wrapped it. */
    LimitedResponse around(ServletResponse original) {
        if (original.equals(getResponse())) {
            return this;
        }
        LimitedResponse other = new LimitedResponse(arrived, (HttpServletResponse) original, request, headers);
        other.whenBrokenOff(this::breakOff);
        return other;
    }

    /** Whether the request holds something that its caller's next one could need. */
    boolean endsBeforeLastByte() {
        return !request.admission().hasEnded() && request.admission().mayGiveBack();
    }

    /** The application has done with the reply, and the server is about to send the rest. */
    void end() {
        if (lastByte != null || endsBeforeLastByte()) {
            lastByte().end();
        }
    }

    /** Writes the headers now if the servlet is not Spring MVC's, since it may write past this wrapper. */
    void writeAheadOfOtherServlets() {
        if (ServletSource.isAnotherServlet(arrived.getHttpServletMapping())) {
            writeHeaders();
        }
    }

    /** Writes the headers now if the handler returns nothing, since {@code startAsync()} leads past this wrapper. */
    void writeAheadOf(Object handler) {
        if (handler instanceof HandlerMethod method && method.getMethod().getReturnType() == void.class) {
            writeHeaders();
        }
    }

    /** An exception is on its way to the container, which can only drop the connection if the response has begun. */
    void failed() {
        request.failed();
        bodyDropped();
        if (isCommitted()) {
            breakOff();
        }
    }

    /** Runs this once nothing more can be sent, which may already be so. */
    @SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for it.
    void whenBrokenOff(Runnable action) {
        brokenOff.thenRun(action);
    }

    /** From now on the headers are this refusal's, even if it came from outside the request's admission. */
    synchronized void refuse(Decision decision) {
        request.refused();
        refusal = decision;
        writeHeaders();
    }

    boolean isRefusal() {
        return refusal != null;
    }

    @Override
    public ServletOutputStream getOutputStream() throws IOException {
        writeHeaders();
        ServletOutputStream body = super.getOutputStream();
        boolean watched = endsBeforeLastByte() || (request.admission().decision() != null && arrived.isAsyncStarted());
        return watched ? new LastByte.WatchedStream(body, getCharacterEncoding(), lastByte(), this::breakOff) : body;
    }

    @Override
    public PrintWriter getWriter() throws IOException {
        writeHeaders();
        PrintWriter body = super.getWriter();
        return endsBeforeLastByte() ? LastByte.WatchedWriter.around(body, getCharacterEncoding(), lastByte()) : body;
    }

    @Override
    public void flushBuffer() throws IOException {
        writeHeaders();
        try {
            if (endsBeforeLastByte()) {
                lastByte().flush(super::flushBuffer);
            } else {
                super.flushBuffer();
            }
        } catch (IOException callerHasGone) {
            breakOff();
            throw callerHasGone;
        }
    }

    @Override
    public void setContentLength(int length) {
        beforeLength(length);
        super.setContentLength(length);
    }

    @Override
    public void setContentLengthLong(long length) {
        beforeLength(length);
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
        bodyDropped();
        super.sendError(status);
    }

    @Override
    public void sendError(int status, String message) throws IOException {
        write(status);
        bodyDropped();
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
        bodyDropped();
        beforeLength(-1);
    }

    @Override
    public void resetBuffer() {
        super.resetBuffer();
        bodyDropped();
    }

    private synchronized LastByte lastByte() {
        LastByte known = lastByte;
        if (known == null) {
            known = new LastByte(arrived, (HttpServletResponse) getResponse(), request);
            known.beforeLength(declaredLength);
            lastByte = known;
        }
        return known;
    }

    private void beforeLength(long length) {
        declaredLength = length;
        if (lastByte != null) {
            lastByte().beforeLength(length);
        }
    }

    private void bodyDropped() {
        if (lastByte != null) {
            lastByte().bodyDropped();
        }
    }

    private void beforeRedirect(int status) {
        write(status);
        if (!isCommitted() && endsBeforeLastByte()) {
            lastByte().end(status);
        }
    }

    private void noteLength(String name, @Nullable String value) {
        if (HttpHeaders.CONTENT_LENGTH.equalsIgnoreCase(name)) {
            beforeLength(length(value));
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
    void writeHeaders() {
        if (!isCommitted()) {
            write(getStatus());
        }
    }

    @SuppressWarnings("ReferenceEquality") // Each stage that has a say makes a new decision.
    private synchronized void write(int status) {
        Decision decision = refusal != null ? refusal : request.admission().shown();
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
