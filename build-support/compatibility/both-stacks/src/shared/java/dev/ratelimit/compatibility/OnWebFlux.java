package dev.ratelimit.compatibility;

import dev.ratelimit.reactive.ReactiveKeyResolver;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.springframework.boot.WebApplicationType;
import org.springframework.context.annotation.Bean;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.core.userdetails.MapReactiveUserDetailsService;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.security.web.server.authentication.HttpBasicServerAuthenticationEntryPoint;
import org.springframework.security.web.server.util.matcher.ServerWebExchangeMatchers;
import org.springframework.web.cors.reactive.UrlBasedCorsConfigurationSource;
import org.springframework.web.reactive.function.server.RouterFunction;
import org.springframework.web.reactive.function.server.RouterFunctions;
import org.springframework.web.reactive.function.server.ServerResponse;
import reactor.core.publisher.Mono;

/** What the {@link Api} needs on WebFlux. */
class OnWebFlux {

    static Instance start(List<String> properties, Class<?>... more) {
        List<Class<?>> beans = new ArrayList<>(List.of(more));
        beans.addAll(List.of(Api.class, OnWebFlux.class));
        return new Instance(WebApplicationType.REACTIVE, beans, properties);
    }

    @Bean
    SecurityWebFilterChain security(ServerHttpSecurity http) {
        UrlBasedCorsConfigurationSource cors = new UrlBasedCorsConfigurationSource();
        cors.registerCorsConfiguration("/cors/security", Api.cors());
        return http.authorizeExchange(paths -> paths.pathMatchers("/private/**", "/actuator/ratelimit*/**")
                        .authenticated()
                        .anyExchange()
                        .permitAll())
                .httpBasic(Customizer.withDefaults())
                .formLogin(Customizer.withDefaults())
                .exceptionHandling(
                        failures -> failures.authenticationEntryPoint(new HttpBasicServerAuthenticationEntryPoint()))
                .cors(own -> own.configurationSource(cors))
                .csrf(csrf -> csrf.requireCsrfProtectionMatcher(ServerWebExchangeMatchers.pathMatchers(Api.WITH_CSRF)))
                .build();
    }

    @Bean
    MapReactiveUserDetailsService users() {
        return new MapReactiveUserDetailsService(Api.users());
    }

    @Bean
    ReactiveKeyResolver tenant() {
        return exchange -> Mono.justOrEmpty(exchange.getRequest().getHeaders().getFirst("X-Tenant"))
                .delayElement(Duration.ofMillis(1))
                .flatMap(tenant ->
                        tenant.equals("broken") ? Mono.error(new IllegalStateException()) : Mono.just(tenant));
    }

    @Bean
    RouterFunction<ServerResponse> form() {
        return RouterFunctions.route()
                .POST(
                        "/form",
                        request -> request.bodyToMono(String.class).flatMap(ServerResponse.badRequest()::bodyValue))
                .build();
    }
}
