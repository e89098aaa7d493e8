package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.testing.Wait;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class SecurityTest extends RunningShop {

    @Test
    void addressRuleCountsWhatSecurityRejects() {
        assertThat(Stream.generate(() -> getAs("nobody", "/private/page").status())
                        .limit(5))
                .containsExactly(401, 401, 401, 401, 429);
    }

    @Test
    void userRuleSeesTheUserAndPlanAndRefundsTheAddressRule() {
        assertThat(Stream.of("ann", "ann", "ann", "ann", "bob", "bob", "bob")
                        .map(user -> getAs(user, "/private/page").status()))
                .containsExactly(200, 429, 429, 429, 200, 200, 429);
    }

    @Test
    void logoutIsNoFailedLogin() {
        String session = logInAt("/login", "secret").header("Set-Cookie").split(";")[0];

        assertThat(send("POST", "/logout", "", "Cookie", session, "Accept", "text/html")
                        .status())
                .isEqualTo(302);

        Wait.until("the logout is refunded", () -> send("POST", "/logout", "").status() != 429);
    }

    @Test
    void formLoginIsChargedOnlyWhenItFails() {
        assertThat(Stream.of("secret", "secret", "secret", "wrong", "wrong", "secret")
                        .map(this::logIn))
                .containsExactly(302, 302, 302, 302, 302, 429);
    }

    @Test
    void malformedQueryIsNoWayAroundALoginRule() {
        Stream.of("wrong", "wrong").forEach(this::logIn);

        Reply guess = logInAt("/login?x=%ff", "secret");

        assertThat(guess.status()).isIn(400, 429);
    }

    private int logIn(String password) {
        return logInAt("/login", password).status();
    }

    private Reply logInAt(String path, String password) {
        String form = "username=ann&password=" + password;
        return send("POST", path, form, "Content-Type", "application/x-www-form-urlencoded");
    }
}
