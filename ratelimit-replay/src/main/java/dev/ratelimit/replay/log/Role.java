package dev.ratelimit.replay.log;

import java.util.List;
import java.util.stream.Stream;

/** What a field of a log can mean, and its usual names in NGINX, Caddy, Traefik, Envoy, Logstash and cloud logs. */
enum Role {
    TIME("msec start_time StartUTC time_iso8601 time_local time timestamp ts datetime timestamp(ms) date"),
    IP("remote_addr remote_ip client_ip ip ClientHost client_addr client_address remote_address remote_host "
            + "source.ip request.remote_ip httpRequest.remoteIp downstream_remote_address c-ip"),
    /** As in {@code GET /api/books HTTP/1.1}. */
    REQUEST("request request_line"),
    METHOD("method request_method http_method verb http.request.method httpRequest.requestMethod cs-method"),
    PATH("request_uri path uri url request_path request_url url.original url.path http.url httpRequest.requestUrl "
            + "x-envoy-origin-path cs-uri-stem"),
    QUERY("args query_string query url.query cs-uri-query"),
    STATUS("status status_code response_code response_status http_status DownstreamStatus response http.status_code "
            + "http.response.status_code httpRequest.status sc-status"),
    USER("remote_user user user_id user.name username ClientUsername auth principal"),
    DURATION("request_time rt duration_s duration_seconds httpRequest.latency upstream_response_time"),
    DURATION_MS("duration_ms request_time_ms response_time_ms latency_ms elapsed_ms"),
    DURATION_US("duration_us"),
    DURATION_NS("duration_ns event.duration"),
    FORWARDED("xff forwarded_for proxy_add_x_forwarded_for"),
    PLAN("plan"),
    ACCOUNT("account account_id org org_id");

    @SuppressWarnings("ImmutableEnumChecker") // The list cannot be changed.
    final List<String> usualNames;

    Role(String names) {
        usualNames = Stream.of(names.split(" ")).map(Row::plain).toList();
    }
}
