package dev.ratelimit.internal.actuate;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.OperationResponseBody;
import org.springframework.boot.actuate.endpoint.OperationType;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.web.ExposableWebEndpoint;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.boot.actuate.endpoint.web.annotation.WebEndpoint;
import org.springframework.core.io.ClassPathResource;
import org.springframework.core.io.Resource;
import org.springframework.http.MediaType;
import org.springframework.util.MimeType;
import org.springframework.util.StringUtils;
import org.springframework.web.util.HtmlUtils;

/** {@code /actuator/ratelimitui}: the page, its files, and what it needs to know to call the other endpoints. */
@WebEndpoint(id = EndpointIds.DASHBOARD, defaultAccess = Access.READ_ONLY)
final class DashboardEndpoint {

    private static final String FILES = "dev/ratelimit/internal/dashboard/";
    private static final String POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
            + "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
            + "require-trusted-types-for 'script'";
    private static final Map<String, String> TYPE_BY_EXTENSION =
            Map.of("js", "text/javascript", "css", "text/css", "svg", "image/svg+xml");
    // The build moves these files, and rewrites these names to match: see the shade plugin in the POM.
    private static final Map<String, String> CHART_LIBRARY = Map.of(
            "uPlot.js", "META-INF/resources/webjars/uplot/1.6.30/dist/uPlot.esm.js",
            "uPlot.css", "META-INF/resources/webjars/uplot/1.6.30/dist/uPlot.min.css");

    private final Supplier<PathMappedEndpoints> endpoints;
    private final WriteAccess access;
    private final String application;

    DashboardEndpoint(Supplier<PathMappedEndpoints> endpoints, WriteAccess access, String application) {
        this.access = access;
        this.endpoints = endpoints;
        this.application = application;
    }

    /** Its links are relative, because only the browser knows what a proxy has put before the path. */
    @ReadOperation(produces = MediaType.TEXT_HTML_VALUE)
    public WebEndpointResponse<Object> page() throws IOException {
        return pageWithFilesIn(Objects.requireNonNull(StringUtils.getFilename(rootPath())));
    }

    private static WebEndpointResponse<Object> pageWithFilesIn(String folder) throws IOException {
        String html = resource("index.html").getContentAsString(UTF_8);
        return reply(html.replace("{{folder}}", HtmlUtils.htmlEscape(folder)).getBytes(UTF_8), "text/html");
    }

    @ReadOperation(produces = MediaType.ALL_VALUE)
    public WebEndpointResponse<Object> file(@Selector(match = Selector.Match.ALL_REMAINING) String[] path)
            throws IOException {
        String fileName = String.join("/", path);
        if (fileName.isEmpty()) {
            return pageWithFilesIn(".");
        } else if (fileName.equals("settings")) {
            return reply(
                    PageSettings.of(application, endpoints.get(), rootPath(), access.missingRole()),
                    MediaType.APPLICATION_JSON_VALUE);
        }
        String type = fileName.matches("[\\w-]+\\.\\w+")
                ? TYPE_BY_EXTENSION.get(StringUtils.getFilenameExtension(fileName))
                : null;
        return type != null && resource(fileName).exists()
                ? reply(resource(fileName).getContentAsByteArray(), type)
                : new WebEndpointResponse<>(WebEndpointResponse.STATUS_NOT_FOUND);
    }

    private String rootPath() {
        return Objects.requireNonNull(endpoints.get().getRootPath(EndpointId.of(EndpointIds.DASHBOARD)));
    }

    private static Resource resource(String name) {
        String library = CHART_LIBRARY.get(name);
        return new ClassPathResource(
                library == null ? FILES + name : library, DashboardEndpoint.class.getClassLoader());
    }

    private static WebEndpointResponse<Object> reply(Object body, String type) {
        // An operation's result cannot carry headers.
        BiConsumer<String, String> headers = OperatorCall.current().reply();
        headers.accept("Content-Security-Policy", POLICY);
        headers.accept("X-Content-Type-Options", "nosniff");
        headers.accept("Referrer-Policy", "no-referrer");
        headers.accept("Cache-Control", "no-store");
        return new WebEndpointResponse<>(body, new MimeType(MimeType.valueOf(type), UTF_8));
    }

    /**
     * What the page needs before it can call the endpoints.
     *
     * @param endpoints those that are exposed, by id
     * @param missingRole what this user lacks in order to write, if anything
     * @param csrf null unless Spring Security wants a token with each write
     */
    record PageSettings(
            String application,
            Map<String, Exposed> endpoints,
            @Nullable String missingRole,
            OperatorCall.@Nullable Csrf csrf)
            implements OperationResponseBody {

        /** {@code url} is relative to the page's files. */
        record Exposed(String url, boolean writable) {}

        static PageSettings of(
                String application, PathMappedEndpoints mapped, String pagePath, @Nullable String missingRole) {
            String toBasePath = "../".repeat(StringUtils.tokenizeToStringArray(pagePath, "/").length);
            Map<String, Exposed> endpoints = new TreeMap<>();
            for (String id : EndpointIds.API) {
                if (mapped.getEndpoint(EndpointId.of(id)) instanceof ExposableWebEndpoint endpoint) {
                    // Boot has left out the operations that the endpoint's access does not allow.
                    boolean writable =
                            endpoint.getOperations().stream().anyMatch(it -> it.getType() == OperationType.WRITE);
                    String path = StringUtils.trimLeadingCharacter(endpoint.getRootPath(), '/');
                    endpoints.put(id, new Exposed(toBasePath + path, writable));
                }
            }
            return new PageSettings(
                    application,
                    endpoints,
                    missingRole,
                    OperatorCall.current().csrf().get());
        }
    }
}
