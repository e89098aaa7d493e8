package dev.ratelimit.replay;

import static dev.ratelimit.replay.Command.burst;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.linesOf;

import dev.ratelimit.testing.NginxProcess;
import dev.ratelimit.testing.Wait;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import tools.jackson.databind.JsonNode;

/** Logs of what stands in front of the application. */
class ProxiesTest {

    private static final String RULES =
            "rules.all.path=/**; rules.all.key=ip; rules.all.limit=1/h; client.trusted-proxies=10.0.0.0/8, 127.0.0.1";

    private final Path directory;
    private final Command command;

    ProxiesTest(@TempDir Path directory) {
        this.directory = directory;
        command = new Command(directory);
    }

    /** The first of each list reached the application, or may have, and the rest did not. */
    static Stream<List<String>> logs() {
        String alb = """
                https 2026-01-31T12:00:02Z app/shop/50dc 203.0.113.7:2817 %s 34 366 "GET https://example.com:443/a HTTP/1.1" \
                "curl" - - - "Root=1-58" "-" "-" 0 2026-01-31T12:00:00Z "%s" "-" "-\"""";
        String classic =
                "2026-01-31T12:00:00Z shop 203.0.113.7:2817 - -1 -1 -1 %s 0 0 0 \"GET http://shop/a HTTP/1.1\" \"curl\" - -";
        String haproxy =
                "203.0.113.7:49 [31/Jan/2026:12:00:00.247] web %s 0/-1/-1/-1/0 %s 83 - - LR-- 1/1/0/0/0 0/0 \"%s\"";
        String envoy =
                "[2026-01-31T12:00:00.000Z] \"GET /a HTTP/2\" 301 - 0 0 1 - \"203.0.113.7\" \"curl\" \"cc\" \"shop\" \"%s\"";
        String json = "{\"time\":1769860800,\"ip\":\"203.0.113.7\",\"path\":\"/a\",%s}";
        return Stream.of(
                List.of(
                        alb.formatted("- 0.000 0.001 0.000 302 302", "waf,forward"),
                        alb.formatted("- -1 -1 -1 301 -", "redirect"),
                        alb.formatted("- -1 -1 -1 403 -", "waf"),
                        alb.formatted("- 0.000 0.000 0.000 200 -", "waf,fixed-response"),
                        alb.formatted("- -1 -1 -1 503 -", "forward")),
                List.of(classic.formatted(504), classic.formatted(503)),
                List.of(
                        haproxy.formatted("app/a", -1, "GET /a HTTP/1.1"),
                        haproxy.formatted("web/<NOSRV>", 302, "GET /a HTTP/1.1"),
                        haproxy.formatted("web/<NOSRV>", 400, "<BADREQ>")),
                List.of(envoy.formatted("10.0.2.1:80"), envoy.formatted("-")),
                List.of(
                        json.formatted("\"upstream_addr\":\"10.0.2.1:80\""),
                        json.formatted("\"upstream_addr\":\"\""),
                        json.formatted("\"upstream_host\":null"),
                        json.formatted("\"upstream_cache_status\":\"HIT\""),
                        json.formatted("\"jsonPayload\":{\"statusDetails\":\"denied_by_security_policy\"}")));
    }

    @ParameterizedTest
    @MethodSource("logs")
    void whatTheProxyAnsweredItselfIsNoRequest(List<String> log) {
        assertThat(counts(command.json(RULES, log))).containsExactly(1, log.size() - 1, 0, 1, 0);
    }

    @Test
    void aLogWithNoUpstreamAtAllIsTheServersOwn() {
        String line = "{\"time\":1769860800,\"ip\":\"203.0.113.7\",\"path\":\"/a\",\"upstream_addr\":\"\"}";

        assertThat(counts(command.json(RULES, burst(3, line)))).containsExactly(3, 0, 0, 1, 2);
    }

    @Test
    void cloudFrontsHeaderNamesItsColumns() {
        String line = "%s\t2026-01-31\t12:00:00\t10.0.0.5\t%s,%%2010.0.0.6\t/a\tGET";
        List<String> log = List.of(
                "#Version: 1.0",
                "#Fields: x-edge-result-type date time c-ip x-forwarded-for cs-uri-stem cs-method",
                line.formatted("Miss", "203.0.113.7"),
                line.formatted("RefreshHit", "203.0.113.7"),
                line.formatted("Error", "203.0.113.8"),
                line.formatted("Hit", "203.0.113.8"),
                line.formatted("Redirect", "203.0.113.8"));

        assertThat(counts(command.json(RULES, log))).containsExactly(3, 2, 0, 2, 1);
        assertThat(command.replay(RULES, log).text()).contains("Left out, as the proxy answered them itself: 2.");
    }

    @Test
    @Tag("servers")
    void readsWhatNginxWrites() throws Exception {
        String front = """
                log_format front '"$http_x_forwarded_for" $remote_addr - $remote_user [$time_local] "$request" $status 0';""";
        String own = """
                log_format own '$time_iso8601|$remote_addr|$request_method|$uri$is_args$args|$status|'
                               '$upstream_addr|$http_user_agent|$http_x_forwarded_for';""";
        try (NginxProcess nginx = new NginxProcess(directory, front + own, """
                access_log front.log front;
                access_log own.log own;
                location /old { return 301 /a; }
                location /app { access_log off; return 200; }
                location / { proxy_pass http://127.0.0.1:$server_port/app; }""")) {
            HttpClient http = HttpClient.newHttpClient();
            for (String call : List.of(
                    "/a 203.0.113.7, 10.0.0.6", "/a 203.0.113.7", "/a?b 203.0.113.8:4711", "/old 203.0.113.9")) {
                String[] parts = call.split(" ", 2);
                http.send(
                        HttpRequest.newBuilder(URI.create(nginx.url() + parts[0]))
                                .header("X-Forwarded-For", parts[1])
                                .header("User-Agent", "a \"b|c\"")
                                .build(),
                        HttpResponse.BodyHandlers.discarding());
            }
            Wait.until("NGINX has logged", () -> lines("own.log").size() == 4);
        }

        assertThat(counts(command.json(RULES, lines("front.log")))).containsExactly(4, 0, 0, 3, 1);
        assertThat(counts(command.json(RULES, lines("own.log"), "--format", own)))
                .containsExactly(3, 1, 0, 2, 1);
    }

    private List<String> lines(String file) {
        return linesOf(directory.resolve(file));
    }

    private static Stream<Integer> counts(JsonNode report) {
        return Stream.of("/requests", "/answeredByProxy", "/skipped", "/rules/0/clients", "/refused")
                .map(place -> report.at(place).asInt());
    }
}
