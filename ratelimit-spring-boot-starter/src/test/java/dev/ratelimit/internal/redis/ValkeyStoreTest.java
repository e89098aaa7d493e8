package dev.ratelimit.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.testing.RedisProcess;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;

@EnabledIfEnvironmentVariable(
        named = "VALKEY_SERVER",
        matches = ".+",
        disabledReason = "scripts/test found no valkey-server")
@Tag("servers")
class ValkeyStoreTest extends RedisStoreTest {

    @Override
    RedisProcess server() {
        return RedisProcess.start(Path.of(System.getenv("VALKEY_SERVER")));
    }

    @Test
    void serverIsValkey() {
        assertThat(serverOf("any").info("server_name")).isEqualTo("valkey");
    }
}
