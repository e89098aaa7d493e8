package dev.ratelimit.replay.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.ratelimit.internal.key.Address;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class FormatTest {

    private static final long NOON = Instant.parse("2026-01-31T12:00:00Z").toEpochMilli();
    private static final List<Part> PARTS = List.of(
            Part.forwarded("X-Forwarded-For"), new Part("header:X-API-Key", "X-API-Key"), new Part("param:x", ""));

    static Stream<Arguments> layouts() {
        return Stream.of(
                arguments("""
                        # for the replay
                        log_format  main  '$http_x_forwarded_for $remote_addr:$remote_port - $remote_user $time_local '  # who
                                          '"$request" $status $upstream_addr $request_time "$http_x_api_key"';""", """
                        web-1 | 1.1.1.1, 10.0.0.6 10.0.0.5:4711 - ann lee 31/Jan/2026:12:00:02 +0000 \
                        "GET /a?x=1 HTTP/1.1" 201 10.0.0.8:80, 10.0.0.9:80 : 10.0.0.7:80 2.000 "k\\x22\""""),
                arguments(
                        "$time_iso8601|$remote_addr|$request_method|$uri$is_args$args|$status|${request_time}s|$http_user_agent|$http_x_forwarded_for|$http_x_api_key",
                        "2026-01-31T13:00:02+01:00|10.0.0.5|GET|/a?x=1|201|2.000s|a|b [c]|1.1.1.1, 10.0.0.6|k\\x22"),
                arguments("""
                        log_format j escape=json '{"at":$msec,"who":"$remote_addr","via":"$http_x_forwarded_for",'
                          '"what":"$request_method $scheme://$host$request_uri","code":$status,"s":$request_time,"k":"$http_x_api_key"}';""", """
                        {"at":1769860802.000,"who":"10.0.0.5","via":"1.1.1.1, 10.0.0.6","what":"GET https://shop/a?x=1",\
                        "code":201,"s":2.000,"k":"k\\""}"""),
                arguments("""
                        "$http_x_forwarded_for" "$remote_addr" "$msec" "$request" "$status" "$request_time" "$http_x_api_key\"""", """
                        "1.1.1.1, 10.0.0.6" "10.0.0.5" "1769860802" "GET /a?x=1 HTTP/1.1" "201" "2" "k\\x22\""""),
                arguments("""
                        LogFormat "%v:%p %{X-Forwarded-For}i %l %u %t \\"%r\\" %>s %T %D \\
                        \\"%!200{Referer}i\\" %{X-API-Key}i 100%%" proxied""", """
                        shop:80 1.1.1.1, 10.0.0.6, 10.0.0.5 - - [31/Jan/2026:12:00:00 +0000] "GET /a?x=1 HTTP/1.1" 201 1 2000000 \
                        "a \\"b\\"" k\\" 100%"""),
                arguments(
                        "%{%Y-%m-%d %H:%M:%S}t.%{msec_frac}t %{%z}t\\t%a\\t%m %U%q\\t%>s\\t%{ms}T\\t%{X-Forwarded-For}i\\t%{X-API-Key}i\\t%{Empty}e",
                        "2026-01-31 13:00:00.000 +0100\t10.0.0.5\tGET /a?x=1\t201\t2000\t1.1.1.1, 10.0.0.6\tk\\\""),
                arguments(
                        "%{end:dd.MM.yyyy HH:mm:ss}t %h &quot;%r&quot; %s %D [%{X-Forwarded-For}i] %{X-API-Key}i",
                        "31.01.2026 12:00:02 10.0.0.5 \"GET /a?x=1 HTTP/1.1\" 201 2000000 [1.1.1.1, 10.0.0.6] k\\\""));
    }

    @ParameterizedTest
    @MethodSource("layouts")
    void everyLayoutGivesTheSameRequestAtItsStart(String format, String line) {
        assertThat(read(format, line))
                .isEqualTo(new Request(
                        NOON,
                        2000,
                        201,
                        Address.parse("10.0.0.5"),
                        "GET",
                        "/a",
                        List.of("1.1.1.1, 10.0.0.6", "k\"", "1")));
    }

    @Test
    void aFormatMayBeInAFileAndItsFieldsHaveNamesAndNumbers(@TempDir Path directory) throws IOException {
        Path file = Files.writeString(directory.resolve("nginx.conf"), """
                \ufeffhttp {\r
                    # log_format old '$remote_addr';\r
                    log_format main '$msec $remote_addr $uri '\r
                        '$cookie_key $via';\r
                    root /var/www;\r
                }""");

        assertThat(read(
                                file.toString(),
                                "1769860800 10.0.0.5 /a k 1.1.1.1",
                                "header:X-API-Key=$cookie_key",
                                "forwarded=5")
                        .values())
                .containsExactly("1.1.1.1", "k", "");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"main '$msec $remote_addr '\n '$uri';", "'$msec $remote_addr $uri'", "\"%{sec}t %a %U\" short"})
    void aDirectiveMayLackItsFirstWord(String format) {
        assertThat(read(format, "1769860800 10.0.0.5 /a").path()).isEqualTo("/a");
    }

    @Test
    void theDashForNoQueryIsNoPartOfThePath() {
        assertThat(read("$msec $remote_addr $uri$is_args$args $status", "1769860800 10.0.0.5 /login- 200")
                        .path())
                .isEqualTo("/login");
    }

    @Test
    void guessesNothingOfALineThatDoesNotFit() {
        assertThatThrownBy(() ->
                        read("$msec $remote_addr $uri", "{\"msec\":1769860800,\"ip\":\"10.0.0.5\",\"uri\":\"/\"}"))
                .hasMessage("It does not fit --format.");
    }

    @Test
    void saysWhatIsWrongWithAFormat() {
        assertThatThrownBy(() -> new Format("log_format main ' -  [] \"\"';"))
                .hasMessageContaining("the shell takes out");
        assertThatThrownBy(() -> new Format("LogFormat \"%h\" a\nLogFormat \"%a\" b"))
                .hasMessageContaining("has 2 formats");
        assertThatThrownBy(() -> new Format("%h %{%G}t")).hasMessageContaining("a time that cannot be read");
    }

    private static Request read(String format, String line, String... fields) {
        Fields reader = new Fields(List.of(fields), format, PARTS, false);
        return reader.read(reader.rows().of(line));
    }
}
