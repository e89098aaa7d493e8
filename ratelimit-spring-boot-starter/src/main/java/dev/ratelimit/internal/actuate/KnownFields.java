package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.text.Setting;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.InvocationContext;
import org.springframework.boot.actuate.endpoint.OperationArgumentResolver;
import org.springframework.boot.actuate.endpoint.OperationType;
import org.springframework.boot.actuate.endpoint.SecurityContext;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvoker;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvokerAdvisor;
import org.springframework.boot.actuate.endpoint.invoke.OperationParameter;
import org.springframework.boot.actuate.endpoint.invoke.OperationParameters;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;

/** Refuses a change with an unknown or null field. Boot would drop the field, and apply half of what was meant. */
final class KnownFields implements OperationInvokerAdvisor {

    // Boot passes these along with the fields: the selectors, and Spring Security's query parameters.
    private static final Set<String> NOT_FIELDS = Set.of("section", "entryName", "_csrf", "access_token");
    // Boot binds a field to the parameter of its name, and no parameter can be named by a Java keyword.
    private static final Map<String, String> KEYWORD_BY_PARAMETER = Map.of("duration", "for", "parent", "extends");

    @Override
    public OperationInvoker apply(
            EndpointId endpoint, OperationType type, OperationParameters parameters, OperationInvoker invoker) {
        if (type == OperationType.READ || !EndpointIds.API.contains(endpoint.toLowerCaseString())) {
            return invoker;
        }
        List<String> known = parameters.stream()
                .flatMap(KnownFields::names)
                .filter(name -> !NOT_FIELDS.contains(name))
                .map(name -> KEYWORD_BY_PARAMETER.getOrDefault(name, name))
                .toList();
        return context -> {
            Optional<String> problem = context.getArguments().entrySet().stream()
                    .filter(field -> !NOT_FIELDS.contains(field.getKey()))
                    .flatMap(field -> problem(field, known).stream())
                    .findFirst();
            if (problem.isPresent()) {
                return Replies.error(WebEndpointResponse.STATUS_BAD_REQUEST, problem.get());
            }
            Map<String, Object> arguments = new HashMap<>(context.getArguments());
            KEYWORD_BY_PARAMETER.forEach(
                    (parameter, keyword) -> arguments.computeIfAbsent(parameter, none -> arguments.get(keyword)));
            return invoker.invoke(new InvocationContext(
                    Objects.requireNonNull(context.resolveArgument(SecurityContext.class)),
                    arguments,
                    OperationArgumentResolver.of(RuleFields.class, () -> RuleFields.in(arguments))));
        };
    }

    private static Stream<String> names(OperationParameter parameter) {
        if (parameter.getType() == RuleFields.class) {
            return RuleFields.names();
        }
        return parameter.getType() == String.class ? Stream.of(parameter.getName()) : Stream.empty();
    }

    private static Optional<String> problem(Map.Entry<String, Object> field, List<String> known) {
        String subject = "The field '" + Setting.printable(field.getKey()) + "'";
        if (!known.contains(field.getKey())) {
            return Optional.of(subject + " is unknown. "
                    + (known.isEmpty() ? "This call takes none." : "Use any of: " + String.join(", ", known) + "."));
        }
        return field.getValue() == null
                ? Optional.of(subject + " is null. Give it a value, or leave it out.")
                : Optional.empty();
    }
}
