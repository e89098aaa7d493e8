package dev.ratelimit.internal.servlet;

import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.engine.Admission;
import dev.ratelimit.internal.engine.CurrentRequest;
import dev.ratelimit.internal.engine.Origin;
import dev.ratelimit.internal.engine.Request;
import dev.ratelimit.internal.http.HandlerRoutes;
import dev.ratelimit.internal.http.Requests;
import dev.ratelimit.internal.support.Waiter;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.lang.reflect.Method;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.PathContainer;
import org.springframework.web.method.HandlerMethod;

/** A servlet request's way into the pipeline. Each step waits on the request's own thread, and gives the refusal if there is one. */
final class LimitedRequest implements CurrentRequest {
    static final String ATTRIBUTE = LimitedRequest.class.getName();
    static final String HANDLER = ServletSource.MAPPING + "bestMatchingHandler";
    // Spring Security's events come on the request's thread, but without the request.
    private static final ThreadLocal<@Nullable LimitedRequest> ON_THREAD = new ThreadLocal<>();

    private final ServletSource source;

    private final Request request;
    private final @Nullable LimitedResponse response;
    private volatile @Nullable Object announcedHandler;
    private volatile @Nullable Object chargedHandler;

    /** There is no reply unless the request has passed our filter. Its admission is then not used, since nobody would end it. */
    LimitedRequest(Requests requests, HttpServletRequest arrived, @Nullable HttpServletResponse reply) {
        source = new ServletSource(arrived, requests);
        request = source.begin(Waiter.blocking(() -> equals(onThread()) && Connections.callerHasLeft(arrived)));
        response = reply == null ? null : new LimitedResponse(arrived, reply, request, requests.headers());
        arrived.setAttribute(ATTRIBUTE, this);
    }

    /** Null unless the request has passed our filter. */
    static @Nullable LimitedRequest of(ServletRequest request) {
        return request.getAttribute(ATTRIBUTE) instanceof LimitedRequest limited && limited.response != null
                ? limited
                : null;
    }

    static @Nullable LimitedRequest onThread() {
        return ON_THREAD.get();
    }

    static void bindToThread(@Nullable LimitedRequest request) {
        ON_THREAD.set(request);
    }

    Request request() {
        return request;
    }

    /** Of a request that has passed our filter. */
    LimitedResponse response() {
        return Objects.requireNonNull(response);
    }

    /** The request to pass on. If a rule may ask for one of its parameters, it keeps a form's body. */
    HttpServletRequest keepingForm() {
        if (source.mayReadParameters(request) && FormRequest.mayHaveParameters(source.request())) {
            source.wrappedAs(FormRequest.wrap(source.request(), response()));
        }
        return source.request();
    }

    @Nullable
    Decision beforeSignIn() {
        return refusalAfter(request.beforeSignIn());
    }

    @Nullable
    Decision afterSignIn(HttpServletRequest wrapped) {
        source.follow(wrapped);
        return refusalAfter(request.afterSignIn());
    }

    @Nullable
    Decision atHandler(HttpServletRequest wrapped, PathContainer routed) {
        source.follow(wrapped);
        return refusalAfter(request.atHandler(
                source.rerouted(request, routed), wrapped.getDispatcherType() != DispatcherType.REQUEST));
    }

    @Nullable
    Decision atRoute(Request.Route named) {
        return refusalAfter(request.atHandler(named, false));
    }

    void end(int status) {
        Waiter.join(request.end(status));
    }

    /** Ends an async request when it completes, or when its response breaks off, of which Jetty tells no listener. */
    void endWith(AsyncContext async) {
        Runnable end = () -> end(response().getStatus());
        Runnable failed = () -> {
            request.failed();
            // The server may now answer by itself, where no wrapper sees the last byte.
            Optional.ofNullable(request.admission().decision()).ifPresent(Decision::release);
        };
        async.addListener(new AsyncEnd(failed, end));
        response().whenBrokenOff(end);
    }

    @Override
    public Call call() {
        return request.call();
    }

    @Override
    public Origin origin() {
        return request.origin();
    }

    @Override
    public boolean exempt() {
        return request.isExempt();
    }

    @Override
    public boolean isPastBans() {
        return exempt() || response != null;
    }

    @Override
    public @Nullable Admission enclosing() {
        return response != null ? request.admission() : null;
    }

    @Override
    @SuppressWarnings("ReferenceEquality") // Each dispatch resolves a handler of its own.
    public @Nullable Admission admissionOfHandler(Method called, Class<?> targetClass) {
        if (source.request().getAttribute(HANDLER) instanceof HandlerMethod handler
                && handler != chargedHandler
                && HandlerRoutes.runs(handler, called, targetClass)) {
            chargedHandler = handler;
            return toCharge();
        }
        return null;
    }

    @Override
    public @Nullable Admission admissionBeforeArguments() {
        announcedHandler = source.request().getAttribute(HANDLER);
        return toCharge();
    }

    @Override
    public void updateHeaders() {
        if (response != null && !request.admission().hasEnded()) {
            response.writeHeaders();
        }
    }

    @Override
    public boolean chargedBeforeArguments() {
        return Objects.equals(announcedHandler, chargedHandler);
    }

    @Override
    public RateLimitExceededException exception(Decision refusal) {
        return response != null ? new RateLimitExceededException(refusal) : RefusalStatus.attachedTo(refusal);
    }

    /** For an annotation, which may take a permit. */
    private @Nullable Admission toCharge() {
        if (response != null) {
            response.watch();
        }
        return enclosing();
    }

    private @Nullable Decision refusalAfter(CompletableFuture<?> step) {
        Waiter.join(step);
        if (response().endsBeforeLastByte()) {
            response().watch();
        }
        return request.admission().refusal();
    }
}
