package dev.ratelimit.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.testing.RedisProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.Base64;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.ssl.SslAutoConfiguration;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

@ExtendWith(OutputCaptureExtension.class)
@Tag("servers")
class TlsTest {

    private static final String STORE_PASSWORD = "changeit";

    @TempDir
    static Path directory;

    private static RedisProcess redis;
    private static Path certificate;
    private static int port;

    @BeforeAll
    static void start() throws IOException, GeneralSecurityException {
        KeyStore keys = selfSigned();
        certificate = pem("CERTIFICATE", keys.getCertificate("redis").getEncoded());
        Path key = pem(
                "PRIVATE KEY",
                keys.getKey("redis", STORE_PASSWORD.toCharArray()).getEncoded());
        try (RedisProcess spare = RedisProcess.stopped()) {
            port = spare.port();
        }
        redis = RedisProcess.start(
                "--tls-port", String.valueOf(port),
                "--tls-cert-file", certificate.toString(),
                "--tls-key-file", key.toString(),
                "--tls-auth-clients", "no");
    }

    @AfterAll
    static void stop() {
        redis.close();
    }

    @Test
    void sslBundleIsTrusted() {
        Plain.with(
                        "spring.data.redis.host=127.0.0.1",
                        "spring.data.redis.port=" + port,
                        "spring.data.redis.ssl.bundle=redis",
                        "spring.ssl.bundle.pem.redis.truststore.certificate=" + certificate.toUri())
                .withConfiguration(AutoConfigurations.of(SslAutoConfiguration.class))
                .run(context -> {
                    Site.eventually().until(() -> Plain.acquire(context).allowed());
                    assertThat(redis.bytes(Plain.BUCKET)).isNotNull();
                });
    }

    @Test
    void urlWithTlsRefusesACertificateThatTheJvmDoesNotTrust(CapturedOutput output) {
        Plain.with("ratelimit.redis.url=rediss://127.0.0.1:" + port).run(context -> {
            assertThat(Plain.acquire(context).allowed()).isFalse();
            Site.eventually().untilAsserted(() -> assertThat(output).contains("the TLS handshake failed"));
        });

        assertThat(output).doesNotContain("ERROR");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void hostNameIsVerifiedUnlessTurnedOff(boolean verify) {
        // The certificate names only 127.0.0.1.
        Plain.with(
                        "spring.data.redis.host=localhost",
                        "spring.data.redis.port=" + port,
                        "spring.data.redis.ssl.bundle=redis",
                        "spring.data.redis.ssl.verify-hostname=" + verify,
                        "spring.ssl.bundle.pem.redis.truststore.certificate=" + certificate.toUri())
                .withConfiguration(AutoConfigurations.of(SslAutoConfiguration.class))
                .run(context -> assertThat(Plain.acquire(context).degraded()).isEqualTo(verify));
    }

    private static KeyStore selfSigned() throws IOException, GeneralSecurityException {
        Path store = directory.resolve("redis.p12");
        Process keytool = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "keytool")
                                .toString(),
                        "-genkeypair",
                        "-alias",
                        "redis",
                        "-keyalg",
                        "EC",
                        "-dname",
                        "CN=redis",
                        "-ext",
                        "san=ip:127.0.0.1",
                        "-keystore",
                        store.toString(),
                        "-storepass",
                        STORE_PASSWORD)
                .start();
        assertThat(keytool.onExit().join().exitValue()).isZero();
        return KeyStore.getInstance(store.toFile(), STORE_PASSWORD.toCharArray());
    }

    private static Path pem(String type, byte[] content) throws IOException {
        String text = Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(content);
        return Files.writeString(
                Files.createTempFile(directory, "redis", ".pem"),
                "-----BEGIN " + type + "-----\n" + text + "\n-----END " + type + "-----\n");
    }
}
