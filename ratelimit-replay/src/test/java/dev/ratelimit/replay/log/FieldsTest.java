package dev.ratelimit.replay.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.internal.key.Address;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class FieldsTest {

    private static final long NOON = Instant.parse("2026-01-31T12:00:00Z").toEpochMilli();
    private static final String COMMON =
            "203.0.113.7 - - [31/Jan/2026:12:00:00 +0000] \"POST /api/a?x=1 HTTP/1.1\" 201 -";
    private static final String ENVOY = """
            [2026-01-31T12:00:00.000Z] "POST /api/a HTTP/2" 201 - 154 0 226 100 "203.0.113.7" "curl" "cc21d9b0" "shop" \
            "10.0.2.1:80" k""";
    private static final List<Part> PARTS =
            List.of(new Part("user", ""), Part.forwarded("X-Forwarded-For"), new Part("header:X-API-Key", "X-API-Key"));

    static Stream<String> formats() {
        return Stream.of(
                COMMON,
                COMMON + " \"-\" \"a \\\"quoted\\\" [agent] \\\\\" 0.004",
                COMMON + " \"-\" \"cut sho",
                COMMON.replace("12:00:00 +0000", "06:30:00 -0530"),
                COMMON.replace("- - ", "- ann b lee "),
                COMMON.replace("203.0.113.7", "::ffff:203.0.113.7"),
                "shop.example.com:443 " + COMMON,
                "Jan 31 12:00:01 web1 nginx[17]: " + COMMON,
                "nginx-1  | " + COMMON,
                """
                Jan 31 12:00:01 lb haproxy[51]: 203.0.113.7:49316 [31/Jan/2026:12:00:00.000] web~ app/a 0/0/0/32/32 201 82 \
                - - ---- 1/1/0/0/0 0/0 {a b|} {text/html} "POST https://example.com/api/a HTTP/2.0" 0/0000/0/0/0 a/TLSv1.3/X""",
                """
                ::ffff:203.0.113.7:49316 [31/Jan/2026:12:00:00.000] web app/a 0/0/0/32/+32 201 +82 S=1 - --VN 1/1/0/0/0 0/0 \
                "POST /api/a HTTP/1.1\"""",
                """
                {"host":"203.0.113.7","logicalUserName":"-","user":"-","time":"[31/Jan/2026:12:00:00 +0000]",\
                "request":"POST /api/a HTTP/1.1","statusCode":"201","size":"2"}""",
                """
                {"date":"2026-01-31","time":"12:00:02","x-edge-location":"FRA2","c-ip":"203.0.113.7","cs-method":"POST",\
                "cs-uri-stem":"/api/a","sc-status":"201","time-taken":"2.000"}""",
                "2026-01-31\t12:00:00\tFRA2\t392\t203.0.113.7\tPOST\td1.cloudfront.net\t/api/a\t201\t-\tcurl",
                ENVOY,
                "2026-01-31T12:00:09.1Z stdout F " + ENVOY,
                """
                [2026-01-31T12:00:00.000Z] "POST /api/a HTTP/1.1" 201 - via_upstream - "-" 0 135 4 4 "-" "curl" "84961386" \
                "shop:8000" "10.44.1.27:80" outbound|8000||shop 10.44.1.23:37652 10.0.45.184:8000 203.0.113.7:46520 - default""",
                "{\"log\":\"" + COMMON.replace("\"", "\\\"") + "\\n\",\"time\":\"2026-01-31T12:00:09Z\"}",
                """
                https 2026-01-31T12:00:02.186641Z app/shop/50dc 203.0.113.7:2817 10.0.0.1:80 0.000 2.001 0.000 201 201 34 366 \
                "POST https://example.com:443/api/a?x=1 HTTP/1.1" "curl [x] " - - arn:aws:x "Root=1-58" "-" "-" 0 \
                2026-01-31T12:00:00.000000Z "forward" "-" "-" "10.0.0.1:80" "201" "-" "-"\
                """,
                """
                2026-01-31T12:00:00.000000Z shop 203.0.113.7:2817 10.0.0.1:80 0.00007 0.001 0.00005 201 201 0 29 \
                "POST http://example.com:80/api/a HTTP/1.1" "curl" - -""",
                """
                {"time_local":"31/Jan/2026:12:00:00 +0000","remote_addr":"203.0.113.7","request":"POST /api/a HTTP/2.0","status":"201"}""",
                """
                web | {"@timestamp":"2026-01-31T13:00:00+01:00","clientIp":"203.0.113.7","method":"post","path":"/api/a","statusCode":201}""",
                """
                {"ts":1769860800.0003,"request":{"remote_ip":"203.0.113.7","method":"POST","uri":"/api/a?x=1","headers":{"A":["b"]}},"status":201}""",
                """
                {"ClientHost":"203.0.113.7","DownstreamStatus":201,"RequestMethod":"POST","RequestPath":"/api/a","StartUTC":"2026-01-31T12:00:00Z"}""",
                """
                {"httpRequest":{"requestMethod":"POST","requestUrl":"https://example.com/api/a","status":201,"remoteIp":"203.0.113.7"},"timestamp":"2026-01-31T12:00:00Z"}""");
    }

    @ParameterizedTest
    @MethodSource("formats")
    void everyFormatGivesTheSameRequest(String line) {
        assertThat(read(line))
                .extracting(Request::millis, Request::peer, Request::method, Request::path, Request::status)
                .containsExactly(NOON, Address.parse("203.0.113.7"), "POST", "/api/a", 201);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "1769860800.123",
                "1769860800123",
                "1769860800123456",
                "1769860800123456789",
                "2026-01-31T12:00:00.123Z",
                "2026-01-31 12:00:00,123",
                "2026-01-31T14:00:00.123456+0200",
                "2026-01-31 14:00:00.123 +02",
                "2026-01-31 12:00:00.123 UTC",
                "[31/JAN/2026:12:00:00.123 +0000]"
            })
    void readsTimes(String time) {
        assertThat(new Times().millis(time)).isEqualTo(NOON + 123);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "0.25",
                "20260131",
                "NaN",
                "1e300",
                "01/02/2026 12:00:00",
                "31/Feb/2026:12:00:00 +0000",
                "9999-01-01T00:00:00Z"
            })
    void refusesWhatIsNotATime(String time) {
        assertThatThrownBy(() -> new Times().millis(time)).isInstanceOf(UnreadableLine.class);
    }

    @Test
    void findsTheUserTheForwardedAddressAndHeaders() {
        assertThat(read(COMMON.replace("- - ", "- ann lee ")
                                + " \"-\" \"curl\" 10.0.0.9:8080 \"1.1.1.1, 2001:db8::1\" x_api_key=\"k 1\"")
                        .values())
                .containsExactly("ann lee", "1.1.1.1, 2001:db8::1", "k 1");
        assertThat(read("1.1.1.1, 2.2.2.2, " + COMMON).values()).containsExactly("", "1.1.1.1, 2.2.2.2", "");
        assertThat(read(COMMON + " \"1.1.1.1\" \"2.2.2.2\" \"-\"").values()).containsExactly("", "", "");
        assertThat(read("""
                {"ts":1769860800,"ip":"::1","uri":"/","user":null,"http_x_api_key":"k","request":{"headers":{"X-Forwarded-For":["1.1.1.1","2.2.2.2"]}}}""").values()).containsExactly("", "1.1.1.1, 2.2.2.2", "k");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            "1.1.1.1, 10.0.0.6"            |                                      | 1.1.1.1, 10.0.0.6
            1.1.1.1, 10.0.0.6              |                                      | 1.1.1.1, 10.0.0.6
            shop.example.com "2001:db8::1" |                                      | 2001:db8::1
            "-"                            |                                      | ''
            10.0.0.1:443                   |                                      | ''
                                           | "1.1.1.1:4711"                       | 1.1.1.1:4711
                                           | 10.0.0.9:8080 "[2001:db8::1]:4711"   | [2001:db8::1]:4711
                                           | "10.1.1.1:51234, 10.0.0.6:443"       | 10.1.1.1:51234, 10.0.0.6:443
                                           | "-" 10.0.0.8:8080, 10.0.0.9:8080 0.1 | ''
            """)
    void findsForwardedAddressesBeforeOrAfterAndTellsThemFromAServers(String before, String after, String forwarded) {
        Request request =
                read((Objects.toString(before, "") + " " + COMMON + " \"-\" \"curl\" " + Objects.toString(after, ""))
                        .strip());

        assertThat(request.values()).containsExactly("", forwarded, "");
        assertThat(request.peer()).isEqualTo(Address.parse("203.0.113.7"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            30000ms              |                  | 30000
            30000ms              | duration=10      | 30000
            took=1m30s           |                  | 90000
            took=1.5s            | duration-ms=took | 1500
            rt=2500µs            |                  | 3
            rt="0.5, 0.25 : 0.1" |                  | 850
            rt=0,25              |                  | 250
            took=30              |                  | -1
            rt=soon              |                  | -1
            """)
    void aDurationMayHaveItsOwnUnit(String column, String field, int millis) {
        assertThat(read(
                                COMMON + " \"-\" \"curl\" " + column,
                                Stream.ofNullable(field).toArray(String[]::new))
                        .durationMillis())
                .isEqualTo(millis);
    }

    @Test
    void proxiesColumnsCountFromTheirFirst() {
        assertThat(read(ENVOY, "header:X-API-Key=14", "user=12", "duration-ms=8"))
                .extracting(Request::values, Request::durationMillis)
                .containsExactly(List.of("shop", "", "k"), 100);
        assertThat(read("""
                10.0.0.5:49316 [31/Jan/2026:12:00:00.965] web app/a 0/0/0/30/32 200 82 - - ---- 1/1/0/0/0 0/0 \
                {k|1.1.1.1, 10.0.0.6} "GET / HTTP/1.1\"""", "header:X-API-Key=13"))
                .extracting(Request::values, Request::durationMillis)
                .containsExactly(List.of("", "1.1.1.1, 10.0.0.6", "k"), 32);
    }

    @Test
    void readsTomcatsOwnNames() {
        assertThat(read("""
                {"remoteAddr":"10.0.0.5","time":"[31/Jan/2026:12:00:00 +0000]","path":"/","elapsedTime":"78110",\
                "elapsedTimeS":"0","requestHeaders": {"X-API-Key":"k","X-Forwarded-For":"1.1.1.1"}}"""))
                .extracting(Request::values, Request::durationMillis)
                .containsExactly(List.of("", "1.1.1.1", "k"), 78);
        assertThatThrownBy(() -> read("{\"host\":\"10.0.0.1\",\"time\":1769860800,\"path\":\"/\"}"))
                .hasMessageContaining("It has no ip");
    }

    @Test
    void aGivenFieldBeatsTheUsualOne() {
        Request request = read(
                "{\"at\":1769860800,\"ip\":\"10.0.0.1\",\"who\":{\"addr\":\"2001:db8::1\",\"key\":\"k\"},\"to\":\"/a\",\"took\":1500,\"rt\":9}",
                "time=at",
                "ip=who.addr",
                "path=to",
                "duration-us=took",
                "header:X-API-Key=who.key");

        assertThat(request)
                .isEqualTo(new Request(NOON, 2, 0, Address.parse("2001:db8::1"), "", "/a", List.of("", "", "k")));
        assertThat(Request.decode(request.encode())).isEqualTo(request);
    }

    private static Request read(String line, String... fields) {
        Fields reader = new Fields(List.of(fields), null, PARTS, false);
        return reader.read(reader.rows().of(line));
    }
}
