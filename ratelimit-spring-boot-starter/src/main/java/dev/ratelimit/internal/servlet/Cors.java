package dev.ratelimit.internal.servlet;

import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.boot.web.servlet.ServletRegistrationBean;
import org.springframework.context.ApplicationContext;
import org.springframework.core.ResolvableType;
import org.springframework.http.HttpHeaders;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.util.ClassUtils;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.cors.CorsConfigurationSource;
import org.springframework.web.filter.CorsFilter;
import org.springframework.web.servlet.HandlerExecutionChain;
import org.springframework.web.servlet.HandlerMapping;
import org.springframework.web.util.ContentCachingResponseWrapper;
import org.springframework.web.util.ServletRequestPathUtils;

/**
 * Gives a refusal the CORS headers that the application would have given the request. Without them a browser shows
 * a network error instead of the 429.
 */
final class Cors {

    // In the order in which a request would meet them.
    private final List<Source> sources = new ArrayList<>();

    /** Finds the filters that would apply one kind of the application's CORS settings to a request. */
    private interface Source {
        List<Filter> find(HttpServletRequest request) throws Exception;
    }

    Cors(ApplicationContext context) {
        if (ClassUtils.isPresent("org.springframework.security.web.SecurityFilterChain", context.getClassLoader())) {
            sources.add(new SecuritySource(context));
        }
        sources.add(new FilterSource(context));
        if (ClassUtils.isPresent("org.springframework.web.servlet.DispatcherServlet", context.getClassLoader())) {
            sources.add(new MvcSource(context));
        }
    }

    /** They are looked up late, since filters are made before most beans may be. */
    private static <T> Supplier<List<T>> beans(ApplicationContext context, Class<T> type) {
        return SingletonSupplier.of(
                () -> context.getBeanProvider(type).orderedStream().toList());
    }

    void apply(HttpServletRequest request, HttpServletResponse response) {
        if (request.getHeader(HttpHeaders.ORIGIN) == null) {
            return;
        }
        try {
            for (Source source : sources) {
                if (isAllowed(response)) {
                    return;
                }
                for (Filter filter : source.find(request)) {
                    AtomicBoolean accepted = new AtomicBoolean();
                    filter.doFilter(request, new HeadersOnly(response), (req, res) -> accepted.set(true));
                    if (!accepted.get()) {
                        return;
                    }
                }
            }
        } catch (Exception noHandlerWouldTakeIt) {
            // Then the application would not have allowed the origin either.
        }
    }

    private static boolean isAllowed(HttpServletResponse response) {
        return response.containsHeader(HttpHeaders.ACCESS_CONTROL_ALLOW_ORIGIN);
    }

    /** Keeps a CORS filter's own rejection out of the response. */
    private static final class HeadersOnly extends ContentCachingResponseWrapper {
        HeadersOnly(HttpServletResponse response) {
            super(response);
        }

        @Override
        public void setStatus(int status) {}
    }

    /** The application's own {@link CorsFilter}s, each only for the requests that the container would show it. */
    private static final class FilterSource implements Source {

        private final Supplier<List<Mapped>> filters;

        private record Mapped(Filter filter, Collection<String> urls, Collection<String> servlets) {

            static Mapped of(Filter filter, FilterRegistrationBean<?> registration) {
                List<String> servlets = Stream.concat(
                                registration.getServletNames().stream(),
                                registration.getServletRegistrationBeans().stream()
                                        .map(ServletRegistrationBean::getServletName))
                        .toList();
                return new Mapped(filter, registration.getUrlPatterns(), servlets);
            }

            boolean takes(HttpServletRequest request) {
                String path = ServletSource.mappedPath(request);
                String servlet = request.getHttpServletMapping().getServletName();
                return (urls.isEmpty() && servlets.isEmpty())
                        || servlets.stream().anyMatch(name -> name.equals(servlet))
                        || urls.stream().anyMatch(url -> matches(url, path));
            }

            private static boolean matches(String url, String path) {
                if (url.endsWith("/*")) {
                    return (path + "/").startsWith(url.substring(0, url.length() - 1));
                }
                return url.startsWith("*.") ? path.endsWith(url.substring(1)) : path.equals(url);
            }
        }

        FilterSource(ApplicationContext context) {
            ObjectProvider<FilterRegistrationBean<?>> registrations =
                    context.getBeanProvider(ResolvableType.forClass(FilterRegistrationBean.class));
            filters = SingletonSupplier.of(
                    () -> mapped(registrations.orderedStream().toList(), context.getBeanProvider(CorsFilter.class)));
        }

        @Override
        public List<Filter> find(HttpServletRequest request) {
            return filters.get().stream()
                    .filter(mapped -> mapped.takes(request))
                    .map(Mapped::filter)
                    .toList();
        }

        /** Boot maps a filter bean to every URL unless a registration speaks for it. */
        private static List<Mapped> mapped(
                List<FilterRegistrationBean<?>> registrations, ObjectProvider<CorsFilter> beans) {
            Stream<Mapped> registered = registrations.stream()
                    .flatMap(it -> it.isEnabled() && it.getFilter() instanceof CorsFilter filter
                            ? Stream.of(Mapped.of(filter, it))
                            : Stream.empty());
            Stream<Mapped> plain = beans.orderedStream()
                    .filter(bean -> registrations.stream().noneMatch(it -> bean.equals(it.getFilter())))
                    .map(bean -> new Mapped(bean, List.of(), List.of()));
            return Stream.concat(registered, plain).toList();
        }
    }

    /** The CORS settings of the handler that Spring MVC would choose: {@code @CrossOrigin} and global mappings. */
    private static final class MvcSource implements Source {

        private final Supplier<List<HandlerMapping>> mappings;

        MvcSource(ApplicationContext context) {
            mappings = beans(context, HandlerMapping.class);
        }

        @Override
        public List<Filter> find(HttpServletRequest request) throws Exception {
            if (ServletSource.isAnotherServlet(request.getHttpServletMapping())) {
                return List.of();
            }
            ServletRequestPathUtils.parseAndCache(request);
            for (HandlerMapping mapping : mappings.get()) {
                HandlerExecutionChain chain = mapping.getHandler(request);
                if (chain != null) {
                    // What the handler produces must not bind an exception handler's answer.
                    request.removeAttribute(HandlerMapping.PRODUCIBLE_MEDIA_TYPES_ATTRIBUTE);
                    return chain.getInterceptorList().stream()
                            .filter(CorsConfigurationSource.class::isInstance)
                            .<Filter>map(source -> new CorsFilter((CorsConfigurationSource) source))
                            .toList();
                }
            }
            return List.of();
        }
    }

    /** The CORS filter of the Spring Security chain that would take a request. */
    private static final class SecuritySource implements Source {

        private final Supplier<List<SecurityFilterChain>> chains;

        SecuritySource(ApplicationContext context) {
            chains = beans(context, SecurityFilterChain.class);
        }

        @Override
        public List<Filter> find(HttpServletRequest request) {
            ServletRequestPathUtils.parseAndCache(request);
            return chains.get().stream()
                    .filter(chain -> chain.matches(request))
                    .limit(1)
                    .flatMap(chain -> chain.getFilters().stream())
                    .filter(CorsFilter.class::isInstance)
                    .toList();
        }
    }
}
