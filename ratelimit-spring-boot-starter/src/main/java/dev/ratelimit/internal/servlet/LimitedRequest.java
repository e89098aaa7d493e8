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
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.method.HandlerMethod;

/** A servlet request's way into the pipeline. It waits on the request's own thread, and gives the refusal if there is one. */
final class LimitedRequest implements CurrentRequest {
    private static final String ATTRIBUTE = LimitedRequest.class.getName();
    private static final String HANDLER = "org.springframework.web.servlet.HandlerMapping.bestMatchingHandler";
    // Spring Security's events come on the request's thread, but without the request.
    private static final ThreadLocal<@Nullable LimitedRequest> ON_THREAD = new ThreadLocal<>();

    private final ServletSource source;
    private final Requests requests;
    private final Request request;
    private final boolean filtered;
    private volatile @Nullable Object announcedHandler;
    private volatile @Nullable Object chargedHandler;

    /** Unless the request has passed our filter, its admission is not used, since nobody would end it. */
    LimitedRequest(Requests requests, ServletSource source, boolean filtered) {
        this.source = source;
        this.requests = requests;
        this.filtered = filtered;
        HttpServletRequest arrived = source.request();
        Waiter waiter = Waiter.blocking(() -> equals(onThread()) && Connections.callerHasLeft(arrived));
        request = requests.begin(source, waiter);
        arrived.setAttribute(ATTRIBUTE, this);
    }

    /** Null unless the request has passed our filter. */
    static @Nullable LimitedRequest of(ServletRequest request) {
        return request.getAttribute(ATTRIBUTE) instanceof LimitedRequest limited && limited.filtered ? limited : null;
    }

    /** Throws {@link IllegalStateException} if the request is over. */
    static @Nullable LimitedRequest of(RequestAttributes request) {
        return request.getAttribute(ATTRIBUTE, RequestAttributes.SCOPE_REQUEST) instanceof LimitedRequest limited
                ? limited
                : null;
    }

    static @Nullable LimitedRequest onThread() {
        return ON_THREAD.get();
    }

    static void bindToThread(@Nullable LimitedRequest request) {
        ON_THREAD.set(request);
    }

    @Nullable
    Decision beforeSecurity() {
        return refusalAfter(request.beforeSignIn());
    }

    @Nullable
    Decision afterSecurity(HttpServletRequest wrapped) {
        source.follow(wrapped);
        return refusalAfter(request.afterSignIn());
    }

    @Nullable
    Decision atHandler(HttpServletRequest wrapped, PathContainer routed) {
        source.follow(wrapped);
        return refusalAfter(request.atHandler(
                requests.rerouted(request, routed, wrapped.getMethod()),
                wrapped.getDispatcherType() != DispatcherType.REQUEST));
    }

    void loggedIn() {
        request.loggedIn();
    }

    void failed() {
        request.failed();
    }

    void refused() {
        request.refused();
    }

    void broke() {
        request.broke();
    }

    void end(int status) {
        Waiter.join(request.end(status));
    }

    /** The request to pass on. If a rule may ask for one of its parameters, it keeps a form's body. */
    HttpServletRequest keepingForm(HttpServletResponse response) {
        if (FormRequest.mayHaveParameters(source.request()) && requests.mayReadParameters(request)) {
            source.wrappedAs(FormRequest.wrap(source.request(), response));
        }
        return source.request();
    }

    Optional<String> rulePattern() {
        return Requests.rulePattern(request);
    }

    Request request() {
        return request;
    }

    Admission admission() {
        return request.admission();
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
        return exempt() || filtered;
    }

    @Override
    public @Nullable Admission enclosing() {
        return filtered ? admission() : null;
    }

    @Override
    @SuppressWarnings("ReferenceEquality") // Each dispatch resolves a handler of its own.
    public @Nullable Admission admissionOfHandler(Method called, Class<?> targetClass) {
        if (source.request().getAttribute(HANDLER) instanceof HandlerMethod handler
                && handler != chargedHandler
                && HandlerRoutes.runs(handler, called, targetClass)) {
            chargedHandler = handler;
            return enclosing();
        }
        return null;
    }

    @Override
    public @Nullable Admission admissionBeforeArguments() {
        announcedHandler = source.request().getAttribute(HANDLER);
        return enclosing();
    }

    @Override
    public void updateHeaders() {
        if (!admission().hasEnded()) {
            LimitedResponse.of(source.request()).ifPresent(LimitedResponse::writeHeaders);
        }
    }

    @Override
    public boolean chargedBeforeArguments() {
        return Objects.equals(announcedHandler, chargedHandler);
    }

    @Override
    public RateLimitExceededException exception(Decision refusal) {
        return filtered ? new RateLimitExceededException(refusal) : RefusalStatus.attachedTo(refusal);
    }

    private @Nullable Decision refusalAfter(CompletableFuture<?> step) {
        Waiter.join(step);
        return admission().refusal();
    }
}
