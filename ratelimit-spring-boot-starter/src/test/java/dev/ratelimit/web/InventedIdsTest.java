package dev.ratelimit.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.Client;
import dev.ratelimit.Subscription;
import dev.ratelimit.SubscriptionLookup;
import dev.ratelimit.app.App;
import jakarta.servlet.http.HttpServletRequest;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Ids that callers choose, with {@code client.unlisted} left out. */
class InventedIdsTest {

    private static final String KEY = "X-API-Key";

    static class Lookup implements SubscriptionLookup {
        @Override
        public Optional<Subscription> find(String id) {
            return id.equals("real") ? Optional.of(Subscription.of("free")) : Optional.empty();
        }
    }

    static class Resolver implements ClientResolver {
        @Override
        public Optional<Client> resolve(HttpServletRequest request) {
            return Optional.ofNullable(request.getHeader(KEY))
                    .filter("real"::equals)
                    .map(Client::of);
        }
    }

    @ParameterizedTest
    @CsvSource({"header:X-API-Key, client", "param:key, client", "header:X-API-Key, header:x-api-key"})
    void membersVouch(String clientKey, String ruleKey) {
        onlyTheRealIdHasItsOwnBucket(Setup.with().set("ratelimit.client.members.free=real"), clientKey, ruleKey);
    }

    @ParameterizedTest
    @ValueSource(classes = {Lookup.class, Resolver.class})
    void beanVouches(Class<?> bean) {
        onlyTheRealIdHasItsOwnBucket(Setup.with(bean), "header:X-API-Key", "client");
    }

    @Test
    void startUpAsksWhereNothingCanVouch() {
        assertThatThrownBy(() -> Setup.with()
                        .set("ratelimit.client.key=header:X-API-Key")
                        .start()
                        .close())
                .hasStackTraceContaining("Callers choose their own id (header:X-API-Key)")
                .hasStackTraceContaining("ratelimit.client.unlisted");
    }

    private static void onlyTheRealIdHasItsOwnBucket(Setup setup, String clientKey, String ruleKey) {
        try (App app = setup.set("ratelimit.client.key=" + clientKey)
                .rule("api", "path=/api", "key=" + ruleKey, "limit=2/h")
                .start()) {
            assertThat(IntStream.range(0, 20)
                            .filter(i -> app.get("/api?key=k" + i, KEY, "k" + i).status() == 200))
                    .hasSize(2);
            assertThat(app.statuses(3, "/api?key=real", KEY, "real")).containsExactly(200, 200, 429);
        }
    }
}
