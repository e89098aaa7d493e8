package dev.ratelimit.internal.webflux;

import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.context.ApplicationContext;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.security.web.server.authentication.AuthenticationWebFilter;
import org.springframework.security.web.server.authentication.ServerAuthenticationFailureHandler;
import org.springframework.security.web.server.authentication.ServerAuthenticationSuccessHandler;
import org.springframework.security.web.server.authentication.logout.LogoutWebFilter;
import org.springframework.security.web.server.authentication.logout.ServerLogoutSuccessHandler;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Flux;

/** What a request needs of reactive Spring Security: the filters that it would meet, and how its login went. */
final class SecurityChains implements SmartInitializingSingleton {

    private final Supplier<List<SecurityWebFilterChain>> chains;

    SecurityChains(ApplicationContext context) {
        chains = SingletonSupplier.of(() -> context.getBeanProvider(SecurityWebFilterChain.class)
                .orderedStream()
                .toList());
    }

    Flux<WebFilter> filtersFor(ServerWebExchange exchange) {
        return Flux.fromIterable(chains.get())
                .filterWhen(chain -> chain.matches(exchange))
                .next()
                .flatMapMany(SecurityWebFilterChain::getWebFilters);
    }

    /** It publishes no events, and a form login redirects either way. So its handlers, which have no getters, are wrapped. */
    @Override
    public void afterSingletonsInstantiated() {
        for (WebFilter filter : Flux.fromIterable(chains.get())
                .concatMap(SecurityWebFilterChain::getWebFilters)
                .distinct()
                .toIterable()) {
            if (filter instanceof AuthenticationWebFilter login) {
                if (field(login, "authenticationSuccessHandler") instanceof ServerAuthenticationSuccessHandler own) {
                    login.setAuthenticationSuccessHandler((call, user) -> {
                        tell(call.getExchange(), LimitedExchange::loggedIn);
                        return own.onAuthenticationSuccess(call, user);
                    });
                }
                if (field(login, "authenticationFailureHandler") instanceof ServerAuthenticationFailureHandler own) {
                    login.setAuthenticationFailureHandler((call, failure) -> {
                        tell(call.getExchange(), limited -> limited.request().failed());
                        return own.onAuthenticationFailure(call, failure);
                    });
                }
            } else if (filter instanceof LogoutWebFilter logout
                    && field(logout, "logoutSuccessHandler") instanceof ServerLogoutSuccessHandler own) {
                // Its redirect would otherwise be taken for that of a failed login.
                logout.setLogoutSuccessHandler((call, user) -> {
                    tell(call.getExchange(), limited -> limited.request().loggedIn());
                    return own.onLogoutSuccess(call, user);
                });
            }
        }
    }

    private static void tell(ServerWebExchange exchange, Consumer<LimitedExchange> news) {
        Optional.ofNullable(LimitedExchange.of(exchange)).ifPresent(news);
    }

    private static @Nullable Object field(WebFilter filter, String name) {
        DirectFieldAccessor fields = new DirectFieldAccessor(filter);
        return fields.isReadableProperty(name) ? fields.getPropertyValue(name) : null;
    }
}
