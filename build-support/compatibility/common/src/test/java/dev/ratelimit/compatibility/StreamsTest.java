package dev.ratelimit.compatibility;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.testing.Wait;
import java.io.IOException;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.boot.test.web.server.LocalServerPort;

/** Containers differ in what they tell of a stream that breaks off. */
@ExtendWith(OutputCaptureExtension.class)
class StreamsTest extends RunningShop {

    @ParameterizedTest
    @ValueSource(strings = {"endless", "failed", "thrown", "thrown-at-once"})
    void permitComesBackWhenAStreamBreaksOff(String stream, @LocalServerPort int port, CapturedOutput log)
            throws IOException {
        Shop.Streams.breakOff = new CompletableFuture<>();
        try (Socket socket = new Socket("127.0.0.1", port)) {
            socket.getOutputStream()
                    .write(("GET /streams/" + stream + " HTTP/1.1\r\nHost: a\r\n\r\n").getBytes(US_ASCII));
            assertThat(socket.getInputStream().readNBytes(12)).asString().endsWith("200");
            assertThat(get("/streams/page").status()).isEqualTo(429);
            Shop.Streams.breakOff.complete(null);
        }

        Wait.until("the permit is free", () -> get("/streams/page").status() == 200);
        assertThat(log).as("it was not left to the garbage collector").doesNotContain("never given back");
    }

    @Test
    void soDoesAShadowRulesPermit(@LocalServerPort int port, CapturedOutput log) throws IOException {
        try (Socket socket = new Socket("127.0.0.1", port)) {
            socket.getOutputStream().write("GET /trial HTTP/1.1\r\nHost: a\r\n\r\n".getBytes(US_ASCII));
            Wait.until("the permit is held", () -> !trialsPermits().isEmpty());
        }

        Wait.until("the permit is free", () -> trialsPermits().isEmpty());
        assertThat(log).as("it was not left to the garbage collector").doesNotContain("never given back");
    }

    private static List<?> trialsPermits() {
        return (List<?>) REDIS.command("KEYS", "*:trial:cc");
    }
}
