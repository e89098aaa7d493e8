package dev.ratelimit.internal.controller;

import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.support.Causes;
import dev.ratelimit.internal.text.Periods;
import graphql.ErrorClassification;
import graphql.GraphQLError;
import graphql.GraphqlErrorBuilder;
import graphql.schema.DataFetchingEnvironment;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.graphql.execution.DataFetcherExceptionResolver;
import org.springframework.graphql.execution.SubscriptionExceptionResolver;
import reactor.core.publisher.Mono;

/** Turns a refusal into a GraphQL error that says what refused the field, and when to try again. */
@Order(Ordered.HIGHEST_PRECEDENCE) // Before a catch-all resolver can call it an internal error.
final class GraphQlRefusals implements DataFetcherExceptionResolver, SubscriptionExceptionResolver {

    private enum Classification implements ErrorClassification {
        RATE_LIMITED
    }

    @Override
    public Mono<List<GraphQLError>> resolveException(Throwable failure, DataFetchingEnvironment field) {
        return refusalIn(failure).map(refusal -> describe(refusal, GraphqlErrorBuilder.newError(field)));
    }

    @Override
    public Mono<List<GraphQLError>> resolveException(Throwable failure) {
        return refusalIn(failure).map(refusal -> describe(refusal, GraphqlErrorBuilder.newError()));
    }

    /** An exception of the application's own is its own to answer, whatever caused it. */
    private static Mono<Decision> refusalIn(Throwable failure) {
        return Mono.justOrEmpty(Causes.of(failure)
                        .dropWhile(CompletionException.class::isInstance)
                        .findFirst())
                .ofType(RateLimitExceededException.class)
                .map(RateLimitExceededException::decision);
    }

    private static List<GraphQLError> describe(Decision refusal, GraphqlErrorBuilder<?> error) {
        Map<String, Object> extensions = new LinkedHashMap<>();
        extensions.put("rule", refusal.rule());
        String advice = "Waiting will not help.";
        long millis = refusal.retryAfter().toMillis();
        if (millis < Reading.FOREVER_MILLIS) {
            long seconds = Math.max(1, Periods.seconds(millis));
            extensions.put("retryAfter", seconds);
            advice = "Retry in " + seconds + " s.";
        }
        return List.of(error.errorType(Classification.RATE_LIMITED)
                .message("Refused by the rate limit '%s'. %s", refusal.rule(), advice)
                .extensions(extensions)
                .build());
    }
}
