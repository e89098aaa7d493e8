package dev.ratelimit.internal.provider;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.http.HttpHeaders;

class RetryAfterTest {

    private static final Instant NOW = Instant.parse("2026-03-05T10:00:00Z");

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            30                               | PT30S
            0                                | PT0S
            1.5                              | PT1.5S
            3601                             | PT1H
            99999999999999999999999999       | PT1H
            Thu, 05 Mar 2026 10:02:00 GMT    | PT2M
            Thursday, 05-Mar-26 10:02:00 GMT | PT2M
            Thu Mar  5 10:02:00 2026         | PT2M
            Thu, 05 Mar 2026 09:00:00 GMT    | PT0S
            Fri, 31 Dec 9999 23:59:59 GMT    | PT1H
            """)
    void readsSecondsAndEveryFormOfDateUpToAnHour(String text, Duration expected) {
        assertThat(new ProviderHeaders(headers(text), NOW).retryAfter()).isEqualTo(expected);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "-5", "soon", "1e3", "NaN", "5 s", "Thu, 45 Mar 2026 10:02:00 GMT"})
    void anythingElseMeansNothing(String text) {
        assertThat(new ProviderHeaders(headers(text), NOW).retryAfter()).isNull();
    }

    @Test
    void aDateIsMeasuredOnTheProvidersClock() {
        HttpHeaders headers = headers("Thu, 05 Mar 2026 09:00:20 GMT");
        headers.set(HttpHeaders.DATE, "Thu, 05 Mar 2026 09:00:00 GMT");

        assertThat(new ProviderHeaders(headers, NOW).retryAfter()).hasSeconds(20);
    }

    private static HttpHeaders headers(String retryAfter) {
        HttpHeaders headers = new HttpHeaders();
        headers.set(HttpHeaders.RETRY_AFTER, retryAfter);
        return headers;
    }
}
