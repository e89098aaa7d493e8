package dev.ratelimit.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ratelimit.app.App;
import dev.ratelimit.testing.NginxProcess;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Callers at several loopback addresses, a real NGINX at 127.0.0.1, and Tomcat as Boot sets it up on Kubernetes. */
@EnabledOnOs(value = OS.LINUX, disabledReason = "Elsewhere, 127.0.0.1 is the only loopback address.")
@Tag("servers")
class NginxTest {

    private static final String EXEMPT = "127.0.0.8";
    private static final String BLOCKED = "127.0.0.9";
    private static final String LOCATION = """
            location / {
                proxy_pass http://127.0.0.1:%d;
                proxy_set_header %s "%s";
                proxy_set_header X-Plan paid;
            }
            """;

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "X-Forwarded-For | $proxy_add_x_forwarded_for        | " + EXEMPT,
                "X-Real-IP       | $remote_addr                      | " + EXEMPT,
                "Forwarded       | $http_forwarded, for=$remote_addr | for=" + EXEMPT + ";by=\""
            })
    void callersAreToldApartAndNoneChoosesItsAddress(String header, String value, String claim, @TempDir Path folder)
            throws IOException {
        assumeTrue(NginxProcess.program().isPresent(), "NGINX is not installed.");
        try (App app = Setup.with()
                        .set("spring.main.cloud-platform=kubernetes", "ratelimit.client.plan-from=header:X-Plan")
                        .set("ratelimit.client.trusted-proxies=127.0.0.1", "ratelimit.client.address-header=" + header)
                        .set("ratelimit.exempt=" + EXEMPT, "ratelimit.block=" + BLOCKED)
                        .rule("ip", "path=/ip", "key=ip", "limit=1/h")
                        .rule("plan", "path=/plan")
                        .start();
                NginxProcess nginx = new NginxProcess(folder, "", LOCATION.formatted(app.port(), header, value))) {
            int port = nginx.port();
            String forged = header + ": " + claim;

            assertThat(get("127.0.0.2", port, "/ip", "")).startsWith("HTTP/1.1 200");
            assertThat(get("127.0.0.3", port, "/ip", "")).startsWith("HTTP/1.1 200");
            assertThat(get("127.0.0.2", port, "/ip", forged)).startsWith("HTTP/1.1 429");
            assertThat(get("127.0.0.2", app.port(), "/ip", forged)).startsWith("HTTP/1.1 429");
            assertThat(get(BLOCKED, port, "/ip", forged)).startsWith("HTTP/1.1 403");
            assertThat(get(EXEMPT, port, "/ip", "")).startsWith("HTTP/1.1 200").doesNotContain("X-RateLimit");
            assertThat(get("127.0.0.4", port, "/plan", "")).contains("X-RateLimit-Remaining: 599");
            assertThat(get("127.0.0.5", app.port(), "/plan", "X-Plan: paid")).contains("X-RateLimit-Remaining: 59\r");
        }
    }

    private static String get(String from, int port, String path, String header) throws IOException {
        try (Socket socket = new Socket(InetAddress.getByName("127.0.0.1"), port, InetAddress.getByName(from), 0)) {
            socket.setSoTimeout(30_000);
            String request =
                    "GET " + path + " HTTP/1.0\r\nHost: localhost\r\n" + (header.isEmpty() ? "" : header + "\r\n");
            socket.getOutputStream().write((request + "\r\n").getBytes(StandardCharsets.UTF_8));
            return new String(socket.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        }
    }
}
