package dev.ratelimit.internal.openapi;

import dev.ratelimit.internal.aspect.Declarations;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.http.Stack;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.route.Patterns;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Limits in the application's OpenAPI document, if it has springdoc. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnWebApplication
@ConditionalOnClass(name = "org.springdoc.core.customizers.GlobalOpenApiCustomizer")
final class OpenApiConfiguration {

    /** Without live changes: springdoc keeps its first document, so one made in an incident would be shown for good. */
    @Bean
    @Nullable
    LimitedOperations ratelimitOpenApi(
            Settings settings, LivePolicy policy, Declarations declarations, ApplicationContext context) {
        if (!settings.enabled() || !settings.openApi()) {
            return null;
        }
        return new LimitedOperations(
                policy::configured,
                Patterns.parserOf(context),
                declarations,
                settings.client().clients().exemptPlans(),
                new LimitResponses(settings.response().headers(), !Stack.has(Stack::writer, context)));
    }
}
