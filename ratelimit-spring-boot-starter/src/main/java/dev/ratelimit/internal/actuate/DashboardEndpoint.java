package dev.ratelimit.internal.actuate;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.internal.actuate.OperatorCalls.Exchange;
import java.io.IOException;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.EndpointId;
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
@WebEndpoint(id = Api.DASHBOARD, defaultAccess = Access.READ_ONLY)
record DashboardEndpoint(Supplier<PathMappedEndpoints> endpoints, OperatorCalls calls, String application) {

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

    /** Its links are relative, because only the browser knows what a proxy has put before the path. */
    @ReadOperation(produces = MediaType.TEXT_HTML_VALUE)
    public WebEndpointResponse<Object> page(Exchange exchange) throws IOException {
        return pageWithFilesIn(Objects.requireNonNull(StringUtils.getFilename(rootPath())), exchange);
    }

    private static WebEndpointResponse<Object> pageWithFilesIn(String folder, Exchange exchange) throws IOException {
        String html = resource("index.html").getContentAsString(UTF_8);
        return reply(html.replace("{{folder}}", HtmlUtils.htmlEscape(folder)).getBytes(UTF_8), "text/html", exchange);
    }

    @ReadOperation(produces = MediaType.ALL_VALUE)
    public WebEndpointResponse<Object> file(
            @Selector(match = Selector.Match.ALL_REMAINING) String[] path, Exchange exchange) throws IOException {
        String fileName = String.join("/", path);
        if (fileName.isEmpty()) {
            return pageWithFilesIn(".", exchange);
        } else if (fileName.equals("settings")) {
            View settings = View.of("application", application)
                    .with("endpoints", exposed())
                    .with("missingRole", calls.missingRole(exchange))
                    .with("csrf", exchange.csrf().get());
            return reply(settings, MediaType.APPLICATION_JSON_VALUE, exchange);
        }
        String type = fileName.matches("[\\w-]+\\.\\w+")
                ? TYPE_BY_EXTENSION.get(StringUtils.getFilenameExtension(fileName))
                : null;
        return type != null && resource(fileName).exists()
                ? reply(resource(fileName).getContentAsByteArray(), type, exchange)
                : new WebEndpointResponse<>(WebEndpointResponse.STATUS_NOT_FOUND);
    }

    /** The endpoints that are exposed, by id. A URL is relative to the page's files. */
    private View exposed() {
        String toBasePath = "../".repeat(StringUtils.tokenizeToStringArray(rootPath(), "/").length);
        View exposed = new View();
        for (String id : Api.IN_JSON) {
            if (endpoints.get().getEndpoint(EndpointId.of(id)) instanceof ExposableWebEndpoint endpoint) {
                // Boot has left out the operations that the endpoint's access does not allow.
                boolean writable =
                        endpoint.getOperations().stream().anyMatch(it -> it.getType() == OperationType.WRITE);
                String path = StringUtils.trimLeadingCharacter(endpoint.getRootPath(), '/');
                exposed.with(id, View.of("url", toBasePath + path).with("writable", writable));
            }
        }
        return exposed;
    }

    private String rootPath() {
        return Objects.requireNonNull(endpoints.get().getRootPath(EndpointId.of(Api.DASHBOARD)));
    }

    private static Resource resource(String name) {
        String library = CHART_LIBRARY.get(name);
        return new ClassPathResource(
                library == null ? FILES + name : library, DashboardEndpoint.class.getClassLoader());
    }

    private static WebEndpointResponse<Object> reply(Object body, String type, Exchange exchange) {
        // An operation's result cannot carry headers.
        BiConsumer<String, String> headers = exchange.reply();
        headers.accept("Content-Security-Policy", POLICY);
        headers.accept("X-Content-Type-Options", "nosniff");
        headers.accept("Referrer-Policy", "no-referrer");
        headers.accept("Cache-Control", "no-store");
        return new WebEndpointResponse<>(body, new MimeType(MimeType.valueOf(type), UTF_8));
    }
}
