package dev.ratelimit.internal.actuate;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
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
import org.springframework.util.StringUtils;

/**
 * Two headers that any call of the endpoints can have. One keeps a client's id out of the URL, and so out of access
 * logs. The other picks one instance from behind a load balancer: every other answers 409, and the caller tries again.
 *
 * @param instance gives this instance's id
 */
record CallHeaders(Supplier<String> instance) implements OperationInvokerAdvisor {

    private static final String CLIENT = "X-RateLimit-Client";
    private static final String INSTANCE = "X-RateLimit-Instance";

    @Override
    public OperationInvoker apply(
            EndpointId endpoint, OperationType type, OperationParameters parameters, OperationInvoker invoker) {
        return EndpointIds.API.contains(endpoint.toLowerCaseString()) ? context -> invoke(context, invoker) : invoker;
    }

    private @Nullable Object invoke(InvocationContext context, OperationInvoker invoker) {
        OperatorCall call = OperatorCall.current();
        String id = instance.get();
        call.reply().accept(INSTANCE, id);
        // With these headers, one URL has many answers.
        call.reply().accept("Cache-Control", "no-store");
        String wanted = call.headers().apply(INSTANCE);
        if (wanted != null && !wanted.equals(id)) {
            return Replies.error(HttpStatus.CONFLICT.value(), "This is the instance " + id + ". Nothing was changed.");
        }
        String client = call.headers().apply(CLIENT);
        if (client == null || !"".equals(context.getArguments().get("client"))) {
            return invoker.invoke(context);
        }
        Map<String, Object> arguments = new HashMap<>(context.getArguments());
        try {
            arguments.put("client", StringUtils.uriDecode(client, UTF_8));
        } catch (IllegalArgumentException malformed) {
            return Replies.error(HttpStatus.BAD_REQUEST.value(), "The header " + CLIENT + " must be percent-encoded.");
        }
        SecurityContext security = Objects.requireNonNull(context.resolveArgument(SecurityContext.class));
        return invoker.invoke(new InvocationContext(security, arguments));
    }
}
