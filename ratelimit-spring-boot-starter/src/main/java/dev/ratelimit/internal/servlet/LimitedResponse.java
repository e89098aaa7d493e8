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
import org.springframework.web.method.HandlerMethod;

/**
 * Writes the limit headers at the last moment, when every stage has spoken and the status and CORS headers are known. That is
 * all that most requests need. One that holds a permit, or streams its reply, gets a {@link LastByte} beneath this.
 */
final class LimitedResponse extends HttpServletResponseWrapper {

    private final HttpServletRequest arrived;
    private final Request request;
    private final LimitHeaders headers;
    private final CompletableFuture<Boolean> brokenOff = new CompletableFuture<>();
    private @Nullable Decision written;
    private volatile @Nullable Decision refusal;
    private volatile @Nullable LastByte lastByte;

    LimitedResponse(HttpServletRequest arrived, HttpServletResponse response, Request request, LimitHeaders headers) {
        super(response);
        this.arrived = arrived;
        this.request = request;
        this.headers = headers;
    }

    /** Writes them as far as they are known. */
    void writeHeaders() {
        if (!isCommitted()) {
            write(getStatus());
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

    /** From now on the headers are this refusal's, even if it came from outside the request's admission. */
    synchronized void refuse(Decision decision) {
        request.refused();
        refusal = decision;
        writeHeaders();
    }

    boolean isRefusal() {
        return refusal != null;
    }

    /** Whether the request holds something that its caller's next one could need. */
    boolean endsBeforeLastByte() {
        return !request.admission().hasEnded() && request.admission().mayGiveBack();
    }

    /** Call this as soon as the request may hold something, so that the length of its reply is not declared unseen. */
    synchronized LastByte watch() {
        LastByte watching = lastByte;
        if (watching == null) {
            watching = new LastByte(arrived, (HttpServletResponse) getResponse(), request, this::breakOff);
            lastByte = watching;
            setResponse(watching);
        }
        return watching;
    }

    /** The same around the server's own response, which is not this one's if an earlier filter has wrapped it. */
    LimitedResponse around(ServletResponse original) {
        if (original.equals(watch().getResponse())) {
            return this;
        }
        LimitedResponse other = new LimitedResponse(arrived, (HttpServletResponse) original, request, headers);
        other.watch();
        other.whenBrokenOff(this::breakOff);
        return other;
    }

    /** Runs this once nothing more can be sent, which may already be so. */
    @SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for it.
    void whenBrokenOff(Runnable action) {
        brokenOff.thenRun(action);
    }

    /** An exception is on its way to the container, which can only drop the connection if the response has begun. */
    void failed() {
        request.failed();
        if (lastByte != null) {
            watch().bodyDropped();
        }
        if (isCommitted()) {
            breakOff();
        }
    }

    /** The application has done with the reply, and the server is about to send the rest. */
    void end() {
        if (lastByte != null) {
            watch().end();
        }
    }

    @Override
    public ServletOutputStream getOutputStream() throws IOException {
        beforeBody();
        return super.getOutputStream();
    }

    @Override
    public PrintWriter getWriter() throws IOException {
        beforeBody();
        return super.getWriter();
    }

    @Override
    public void flushBuffer() throws IOException {
        beforeBody();
        super.flushBuffer();
    }

    @Override
    public void sendError(int status) throws IOException {
        write(status);
        super.sendError(status);
    }

    @Override
    public void sendError(int status, String message) throws IOException {
        write(status);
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
    }

    private void beforeBody() {
        writeHeaders();
        if (arrived.isAsyncStarted() && request.admission().hasMetRules()) {
            watch();
        }
    }

    private void beforeRedirect(int status) {
        write(status);
        if (lastByte != null && !isCommitted()) {
            watch().end(status);
        }
    }

    private void breakOff() {
        brokenOff.complete(true);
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
