package dev.ratelimit.internal.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.model.Limits;
import dev.ratelimit.internal.rules.LimitsParser;
import dev.ratelimit.internal.text.Setting;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class LimitsTest {

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            60/min                  | 60 | 60000 | 60
            60/m                    | 60 | 60000 | 60
            60 per minute           | 60 | 60000 | 60
            60 requests per 2 hours | 60 | 7200000 | 60
            5r/s                    | 5 | 1000 | 5
            100/15m                 | 100 | 900000 | 100
            1000 / Day              | 1000 | 86400000 | 1000
            10/PT30S                | 10 | 30000 | 10
            1/1.5s                  | 1 | 1500 | 1
            2/week                  | 2 | 604800000 | 2
            1,000/day               | 1000 | 86400000 | 1000
            1,000 per day           | 1000 | 86400000 | 1000
            1,000,000 req/h         | 1000000 | 3600000 | 1000000
            1_000/day               | 1000 | 86400000 | 1000
            1/3min burst 5          | 1 | 180000 | 5
            5r/s burst=11           | 5 | 1000 | 11
            1,000/s burst 2,000     | 1000 | 1000 | 2000
            1000000000/h            | 1000000000 | 3600000 | 1000000000
            104166666/day           | 104166666 | 86400000 | 104166666
            284608/366d             | 284608 | 31622400000 | 284608
            1000000/ms              | 1000000 | 1 | 1000000
            """)
    void readsOneLimit(String text, long count, long periodMillis, long capacity) {
        assertThat(parse(text).each()).containsExactly(new Limit(count, periodMillis, capacity));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            2/s, 1000/day        | 2/s, 1000/d
            2/s,100/min          | 2/s, 100/min
            2/s,1,000/day        | 2/s, 1000/d
            2/s burst 5,100/min  | 2/s burst 5, 100/min
            2/s burst 5,100 per minute | 2/s burst 5, 100/min
            [2/s, 100/min]       | 2/s, 100/min
            Unlimited            | unlimited
            0                    | 0
            0/min                | 0
            """)
    void readsListsAndWords(String text, String meaning) {
        assertThat(parse(text)).hasToString(meaning);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            60                | N/PERIOD
            60/60             | N/PERIOD
            -5/s              | N/PERIOD
            1.5/s             | N/PERIOD
            1,5/s             | N/PERIOD
            1.000/day         | N/PERIOD
            1 000/day         | N/PERIOD
            1,00/day          | N/PERIOD
            010/s             | N/PERIOD
            10k/day           | N/PERIOD
            2/s 100/min       | N/PERIOD
            2/s; 100/min      | N/PERIOD
            1/s burst 5,100,200/min | N/PERIOD
            5/0.5ms           | N/PERIOD
            5/s # fair        | A comment needs a line of its own
            5/3 months        | 90d
            5/P1Y             | 90d
            5/0s              | from 1ms to 366d
            5/367d            | from 1ms to 366d
            5/s burst 0       | at least 1
            1000000001/s      | at most 1,000,000,000
            104166667/day     | at most 104166666
            1/day burst 104166667 | at most 104166666
            1000001/ms        | 1,000,000 per millisecond
            5/s, unlimited    | cannot be combined
            0, 5/s            | cannot be combined
            5/min, 6/60s      | different period
            1/1s,1/2s,1/3s,1/4s,1/5s,1/6s,1/7s,1/8s,1/9s | at most 8
            """)
    void refusesWithTheFix(String text, String fix) {
        assertThatThrownBy(() -> parse(text)).hasMessageContainingAll("limit has the value '" + text + "'", fix);
    }

    @Test
    void thousandsThatYamlSplitIntoTwoItemsAreRefused() {
        Setting split = new Setting("limit", Setting.Layer.PROPERTIES, List.of("1", "500/day"));

        assertThatThrownBy(() -> LimitsParser.parse(split)).hasMessageContaining("1, 500/day");
    }

    @ParameterizedTest
    @CsvSource({
        "0, 0",
        "0s, 0",
        "100ms, 100",
        "15 S, 15000",
        "15m, 900000",
        "2 hours, 7200000",
        "PT1M30S, 90000",
        "1d, 86400000"
    })
    void readsDurationsLikePeriods(String text, long millis) {
        assertThat(setting(text).millis(Duration.ofDays(1))).isEqualTo(millis);
    }

    @ParameterizedTest
    @ValueSource(strings = {"15", "-1s", "PT-5S", "1h30m", "5us", "25h", "99999999999999999999d"})
    void refusesOtherDurations(String text) {
        assertThatThrownBy(() -> setting(text).millis(Duration.ofDays(1))).hasMessageContaining("'" + text + "'");
    }

    static Limits parse(String text) {
        return LimitsParser.parse(setting(text));
    }

    private static Setting setting(String text) {
        return new Setting("limit", Setting.Layer.PROPERTIES, text);
    }
}
