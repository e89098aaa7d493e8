package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ResponsesTest extends RunningShop {

    @ParameterizedTest
    @CsvSource({"/filtered, filtered", "/annotated?ids=1&ids=2, annotated"})
    void filterAndAnnotationRefuseFromBucketsInRedis(String path, String rule) {
        assertThat(get(path).status()).isEqualTo(200);

        Reply refusal = get(path);

        assertThat(refusal.status()).isEqualTo(429);
        assertThat(Long.parseLong(refusal.header("Retry-After"))).isBetween(1L, 3600L);
        assertThat(refusal.header("Cache-Control")).contains("no-store");
        assertThat(refusal.header("Content-Type")).startsWith("application/problem+json");
        assertThat(refusal.json("$.violated-policies[0]")).isEqualTo(rule);
        assertThat(REDIS.command("KEYS", "*:" + rule + ":*")).asString().contains(rule);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/filtered;a=b", "/%66iltered"})
    void anotherSpellingOfThePathMeetsTheSameBucket(String path) {
        get("/filtered");

        assertThat(get(path).status()).isEqualTo(429);
    }

    @Test
    void catchAllHandlerDoesNotTurnARefusalIntoAnError() {
        assertThat(get("/caught").status()).isEqualTo(429);
    }

    @Test
    void handlerThatNamesTheExceptionAnswers() {
        assertThat(get("/handled")).extracting(Reply::status, Reply::body).containsExactly(402, "handled");
    }

    @ParameterizedTest
    @CsvSource({"async, 200", "streamed, 200", "thrown, 500", "sent, 410", "missing, 404"})
    void responseWrittenLaterCarriesTheHeadersAndIsChargedOnce(String path, int status) {
        Reply first = get("/late/" + path);
        Reply second = get("/late/" + path);

        assertThat(first.status()).isEqualTo(status);
        assertThat(first.header("X-RateLimit-Limit")).isEqualTo("10");
        assertThat(first.header("X-RateLimit-Remaining")).isEqualTo("9");
        assertThat(second.header("X-RateLimit-Remaining")).isEqualTo("8");
    }

    @ParameterizedTest
    @ValueSource(strings = {"/cors/mvc", "/cors/security"})
    void onlyAnAllowedOriginCanReadARefusal(String path) {
        get(path);

        Reply allowed = get(path, "Origin", Shop.ORIGIN);
        Reply foreign = get(path, "Origin", "https://other.example");

        assertThat(allowed.status()).isEqualTo(429);
        assertThat(allowed.header("Access-Control-Allow-Origin")).isEqualTo(Shop.ORIGIN);
        assertThat(allowed.header("Access-Control-Expose-Headers")).contains("Retry-After", "X-RateLimit-Remaining");
        assertThat(foreign.status()).isEqualTo(429);
        assertThat(foreign.header("Access-Control-Allow-Origin")).isEmpty();
    }
}
