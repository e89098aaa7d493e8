package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.CLIENTS;
import static dev.ratelimit.operate.Instance.ok;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.testing.RedisProcess;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A {@code param:} key ignores case, and other keys do not. */
@Tag("servers")
class BannedNamesTest {

    private static final String[] LOGIN = {"ratelimit.rules.login.path=/login", "ratelimit.rules.login.key=param:u"};

    @Test
    void banOnANameHoldsAtTheLoginHoweverItIsTyped() {
        try (RedisProcess redis = RedisProcess.start()) {
            try (Instance first = Instance.on(redis, LOGIN)) {
                first.change(CLIENTS, "{'client':'Alice','banFor':'1h'}");
            }
            try (Instance next = Instance.on(redis, LOGIN)) {
                assertThat(next.app().get("/login?u=Alice").status()).isEqualTo(429);
                assertThat(next.app().get("/login?u=aLICE").status()).isEqualTo(429);
                assertThat(next.app().get("/login?u=bob").status()).isEqualTo(200);
                assertThat(next.call("/page", "Alice").status()).isEqualTo(429);
                assertThat(next.call("/page", "alice").status()).isEqualTo(200);

                ok(next.delete(CLIENTS + "?client=Alice&what=ban"));

                assertThat(next.app().get("/login?u=Alice").status()).isEqualTo(200);
            }
        }
    }
}
