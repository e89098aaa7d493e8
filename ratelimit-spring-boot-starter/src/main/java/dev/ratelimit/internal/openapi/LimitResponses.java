package dev.ratelimit.internal.openapi;

import dev.ratelimit.internal.config.Settings.ResponseSettings.Style;
import dev.ratelimit.internal.model.BucketSpec.OnStoreFailure;
import dev.ratelimit.internal.model.Rule;
import io.swagger.v3.oas.models.Operation;
import io.swagger.v3.oas.models.headers.Header;
import io.swagger.v3.oas.models.media.ArraySchema;
import io.swagger.v3.oas.models.media.Content;
import io.swagger.v3.oas.models.media.IntegerSchema;
import io.swagger.v3.oas.models.media.MediaType;
import io.swagger.v3.oas.models.media.ObjectSchema;
import io.swagger.v3.oas.models.media.Schema;
import io.swagger.v3.oas.models.media.StringSchema;
import io.swagger.v3.oas.models.responses.ApiResponse;
import io.swagger.v3.oas.models.responses.ApiResponses;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.BeanUtils;

/**
 * Adds refusals and limit headers to an operation's responses. Whatever the application has written there stays.
 *
 * @param defaultBody false if the application writes refusals itself, in a form that is not known here
 */
record LimitResponses(Set<Style> styles, boolean defaultBody) {

    void addTo(Operation operation, List<Rule> rules) {
        ApiResponses responses = copyOf(operation.getResponses());
        operation.setResponses(responses);
        responses.forEach((status, response) -> {
            if (status.startsWith("2")) {
                addFigures(response);
            }
        });
        for (Rule rule : rules) {
            addFigures(refusal(responses, rule.status()));
            if (rule.onStoreFailure() == OnStoreFailure.CLOSED) {
                refusal(responses, 503);
            }
        }
    }

    /** A customizer may have given the same objects to operations that have no limits. */
    private static ApiResponses copyOf(@Nullable ApiResponses shared) {
        ApiResponses own = new ApiResponses();
        if (shared != null) {
            own.setExtensions(shared.getExtensions());
            shared.forEach((status, response) -> {
                ApiResponse copy = new ApiResponse();
                BeanUtils.copyProperties(response, copy);
                copy.setHeaders(response.getHeaders() == null ? null : new LinkedHashMap<>(response.getHeaders()));
                own.put(status, copy);
            });
        }
        return own;
    }

    private ApiResponse refusal(ApiResponses responses, int status) {
        ApiResponse response = responses.computeIfAbsent(
                Integer.toString(status),
                absent -> new ApiResponse()
                        .description(
                                status == 429
                                        ? "A rate limit is exceeded."
                                        : "The service cannot take the request now.")
                        .content(defaultBody ? problem() : null));
        addNumber(response, "Retry-After", "The seconds to wait before trying again. Absent if waiting will not help.");
        return response;
    }

    private void addFigures(ApiResponse response) {
        if (styles.contains(Style.X_RATELIMIT)) {
            addNumber(response, "X-RateLimit-Limit", "The size of the most restrictive limit.");
            addNumber(response, "X-RateLimit-Remaining", "What is left of that limit.");
            addNumber(response, "X-RateLimit-Reset", "When that limit is whole again, in epoch seconds.");
        }
        if (styles.contains(Style.IETF_DRAFT_11) || styles.contains(Style.IETF_DRAFT_12)) {
            add(response, "RateLimit-Policy", "Each limit, with its window in seconds.", new StringSchema());
            add(response, "RateLimit", "What is left of each limit, and over how many seconds.", new StringSchema());
        }
    }

    private static void addNumber(ApiResponse response, String name, String description) {
        add(response, name, description, new IntegerSchema().format("int64"));
    }

    /** A reference can have nothing beside it, and what it refers to may serve operations without limits. */
    private static void add(ApiResponse response, String name, String description, Schema<?> schema) {
        boolean described = response.getHeaders() != null
                && response.getHeaders().keySet().stream().anyMatch(name::equalsIgnoreCase);
        if (!described && response.get$ref() == null) {
            response.addHeaderObject(name, new Header().description(description).schema(schema));
        }
    }

    private static Content problem() {
        Schema<?> problem = new ObjectSchema()
                .addProperty("type", new StringSchema().format("uri"))
                .addProperty("title", new StringSchema())
                .addProperty("status", new IntegerSchema())
                .addProperty("detail", new StringSchema())
                .addProperty("violated-policies", new ArraySchema().items(new StringSchema()))
                .addProperty("limit", new StringSchema().description("The limit that refused, such as 10000/month."));
        return new Content().addMediaType("application/problem+json", new MediaType().schema(problem));
    }
}
