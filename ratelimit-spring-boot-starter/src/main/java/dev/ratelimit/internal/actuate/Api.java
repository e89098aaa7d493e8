package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.text.Setting;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.http.HttpStatus;

/** What the endpoints have in common: their ids and paths, the names of fields, and errors. */
final class Api {

    static final String RULES = "ratelimit";
    static final String CLIENTS = "ratelimitclients";
    static final String DASHBOARD = "ratelimitui";
    /** The endpoints that answer in JSON and take changes. */
    static final List<String> IN_JSON = List.of(RULES, CLIENTS);

    static final List<String> ALL = List.of(RULES, CLIENTS, DASHBOARD);

    static final String NOT_FLAT = "The body is not a flat JSON object. Write a list as one string, "
            + "separated by commas, and plans as paid=50/s;free=10/s.";

    private static final Pattern DASH = Pattern.compile("-(.)");

    /** Ends a call with this status, and with its message as the error. */
    static final class Refused extends RuntimeException {

        private static final long serialVersionUID = 1;

        final HttpStatus status;

        Refused(HttpStatus status, String message) {
            super(message);
            this.status = status;
        }
    }

    private Api() {}

    static Refused notFound(String what, String name, String advice) {
        return new Refused(
                HttpStatus.NOT_FOUND,
                ("There is no " + what + " '" + Setting.printable(name) + "'. " + advice).strip());
    }

    static String explain(StoreException e) {
        return "The store failed: " + e.getMessage() + ".";
    }

    static Setting field(String name, String value) {
        return new Setting("The field '" + name + "'", Setting.Layer.LIVE, value);
    }

    /** The name in requests and replies: {@code maxWait}. */
    static String fieldName(String key) {
        return DASH.matcher(key).replaceAll(dash -> dash.group(1).toUpperCase(Locale.ROOT));
    }

    static String time(long millis) {
        return Instant.ofEpochMilli(millis).toString();
    }

    /** The paths of those of these endpoints that are exposed. */
    static Stream<String> paths(@Nullable PathMappedEndpoints mapped, List<String> ids) {
        return ids.stream().flatMap(id -> Stream.ofNullable(mapped == null ? null : mapped.getPath(EndpointId.of(id))));
    }
}
