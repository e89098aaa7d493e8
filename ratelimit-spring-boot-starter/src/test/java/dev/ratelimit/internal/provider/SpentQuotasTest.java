package dev.ratelimit.internal.provider;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.http.HttpHeaders;

class SpentQuotasTest {

    private static final Instant NOW = Instant.ofEpochSecond(1_800_000_000);

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            1800000090                    | PT90S
            1800000090500                 | PT90.5S
            1799999999                    | PT0S
            999999999999999999999999      | PT1H
            45                            | PT45S
            6m0s                          | PT6M
            1m2.5s                        | PT62.5S
            20ms                          | PT0.02S
            2h                            | PT1H
            2027-01-15T08:00:30Z          | PT30S
            2027-01-15T09:00:30+01:00     | PT30S
            +999999999-01-15T08:00:30Z    | PT1H
            Fri, 15 Jan 2027 08:02:00 GMT | PT2M
            soon                          |
            -5                            |
            ''                            |
            """)
    void readsEveryFormOfReset(String reset, @Nullable Duration expected) {
        assertThat(new ProviderHeaders(headers("X-RateLimit-Remaining: 0 & X-RateLimit-Reset: " + reset), NOW)
                        .untilRenewed(false))
                .isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            RateLimit: "api";r=0;t=30                                                          | PT30S | PT30S
            RateLimit: day;a=5;w=900, "min";a=0;w=30 & RateLimit: sec;a=0;w=1                  | PT30S | PT30S
            RateLimit: limit=100, remaining=0, reset=30                                        | PT30S | PT30S
            RateLimit: "a=0,x";a=10;w=30                                                       |       |
            RateLimit: "permits";a=0, "day";a=7;w=900                                          |       |
            RateLimit-Remaining: 0 & RateLimit-Reset: 30                                       | PT30S | PT30S
            x-rate-limit-remaining: 0.0 & x-rate-limit-reset: 30                               | PT30S | PT30S
            anthropic-ratelimit-tokens-remaining: 0 & anthropic-ratelimit-tokens-reset: 30     | PT30S | PT30S
            x-ratelimit-remaining: 4000 & x-ratelimit-reset: 3000                              |       |
            x-ratelimit-reset-requests: 2s & x-ratelimit-reset-tokens: 9s                      |       | PT9S
            x-ratelimit-remaining-tokens: 150 & x-ratelimit-reset-tokens: 9s                   |       | PT9S
            x-ratelimit-remaining-requests: 0 & x-ratelimit-reset-requests: 2s & \
            x-ratelimit-remaining-tokens: 150 & x-ratelimit-reset-tokens: 9s                   | PT2S  | PT2S
            """)
    void waitsOnlyForTheQuotasThatAreSpent(String lines, @Nullable Duration usually, @Nullable Duration after429) {
        assertThat(new ProviderHeaders(headers(lines), NOW).untilRenewed(false)).isEqualTo(usually);
        assertThat(new ProviderHeaders(headers(lines), NOW).untilRenewed(true)).isEqualTo(after429);
    }

    private static HttpHeaders headers(String lines) {
        HttpHeaders headers = new HttpHeaders();
        for (String line : List.of(lines.split(" & "))) {
            String[] parts = line.split(": ", 2);
            headers.add(parts[0], parts[1]);
        }
        return headers;
    }
}
