package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.caller.Identity;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.InvocationContext;
import org.springframework.boot.actuate.endpoint.OperationType;
import org.springframework.boot.actuate.endpoint.SecurityContext;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvoker;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvokerAdvisor;
import org.springframework.boot.actuate.endpoint.invoke.OperationParameters;
import org.springframework.http.HttpStatus;

/**
 * The HTTP call behind the operation that is running. Boot passes an operation neither its request nor its response.
 *
 * @param reply sets a header of the response
 * @param csrf gives null unless Spring Security wants a token with each write
 */
record OperatorCall(
        Function<String, @Nullable String> headers,
        Function<String, @Nullable String> cookies,
        BiConsumer<String, String> reply,
        Identity user,
        Supplier<@Nullable Csrf> csrf) {

    private static final ThreadLocal<@Nullable OperatorCall> CURRENT = new ThreadLocal<>();

    record Csrf(String header, String token) {}

    static OperatorCall current() {
        return Objects.requireNonNull(CURRENT.get());
    }

    /** Goes around every other advisor. {@code finder} may take the call out of the arguments that it is given. */
    record Advisor(Function<Map<String, Object>, @Nullable OperatorCall> finder) implements OperationInvokerAdvisor {

        @Override
        public OperationInvoker apply(
                EndpointId endpoint, OperationType type, OperationParameters parameters, OperationInvoker invoker) {
            return EndpointIds.ALL.contains(endpoint.toLowerCaseString())
                    ? context -> invoke(context, invoker)
                    : invoker;
        }

        private @Nullable Object invoke(InvocationContext context, OperationInvoker invoker) {
            Map<String, Object> arguments = new HashMap<>(context.getArguments());
            OperatorCall call = finder.apply(arguments);
            if (call == null) {
                // Without its request, nothing could be checked.
                return Replies.error(
                        HttpStatus.FORBIDDEN.value(), "Call this under management.endpoints.web.base-path.");
            }
            CURRENT.set(call);
            try {
                return invoker.invoke(new InvocationContext(
                        Objects.requireNonNull(context.resolveArgument(SecurityContext.class)), arguments));
            } finally {
                CURRENT.remove();
            }
        }
    }
}
