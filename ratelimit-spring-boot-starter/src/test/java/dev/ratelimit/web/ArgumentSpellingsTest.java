package dev.ratelimit.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.RateLimiter;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.app.App;
import java.time.DayOfWeek;
import java.time.LocalDate;
import java.util.Optional;
import java.util.UUID;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.format.annotation.DateTimeFormat;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** Spellings that reach one resource count as one, and no others do. */
class ArgumentSpellingsTest {

    @AutoClose
    private static final App APP = Setup.with(Resources.class)
            .rule("path", "path=/p/*/{id}", "key=path:id", "limit=20/h")
            .rule("param", "path=/param", "key=param:id", "limit=20/h")
            .rule("header", "path=/header", "key=header:X-Id", "limit=20/h")
            .start();

    public record Sku(long number) {
        public static Sku valueOf(String text) {
            return new Sku(Long.parseLong(text));
        }
    }

    @RestController
    static class Resources {
        @GetMapping("/p/long/{user}")
        void number(@PathVariable long user) {}

        @GetMapping("/p/optional/{id}")
        void optional(@PathVariable("id") Optional<Integer> other) {}

        @GetMapping("/p/double/{id}")
        void fraction(@PathVariable double id) {}

        @GetMapping("/p/uuid/{id}")
        void uuid(@PathVariable UUID id) {}

        @GetMapping("/p/flag/{id}")
        void flag(@PathVariable boolean id) {}

        @GetMapping("/p/day/{id}")
        void day(@PathVariable DayOfWeek id) {}

        @GetMapping("/p/date/{id}")
        void date(@PathVariable @DateTimeFormat(pattern = "d.M.yyyy") LocalDate id) {}

        @GetMapping("/p/sku/{id}")
        void sku(@PathVariable Sku id) {}

        @GetMapping("/p/text/{id}")
        void text(@PathVariable String id) {}

        @GetMapping("/annotated/{id}")
        @RateLimited(value = "annotated", limit = "20/h", key = "path:id")
        public void annotated(@PathVariable long id) {}

        @GetMapping("/param")
        void param(@RequestParam long id) {}

        @GetMapping("/header")
        void header(@RequestHeader("x-id") long id) {}
    }

    @BeforeEach
    void refill() {
        APP.bean(RateLimiter.class).resetAll();
    }

    @ParameterizedTest
    @CsvSource({
        "path, /p/long/, 10 010 +10 0xA %23a 1%200 %D9%A1%D9%A0",
        "path, /p/optional/, -1 -01 -0x1",
        "path, /p/double/, 100 100.0 1e2 100d",
        "path, /p/uuid/, 0000000a-0001-0001-0001-000000000001 0000000A-0001-0001-0001-000000000001 a-1-1-1-1",
        "path, /p/flag/, true YES on 1",
        "path, /p/day/, MONDAY MONDAY%20",
        "path, /p/date/, 1.2.2027 01.02.2027",
        "path, /p/sku/, 7 007 +7",
        "path, /p/undeclared/, 7 007 +7",
        "annotated, /annotated/, 1 01 +1",
        "param, /param?id=, 1 01 %2B1 0x1"
    })
    void allSpendTheBucketOfTheUsualSpelling(String rule, String prefix, String values) {
        String[] spellings = values.split(" ", -1);

        assertThat(spellings)
                .allSatisfy(
                        value -> assertThat(APP.get(prefix + value).status()).isEqualTo(200));
        assertThat(Setup.left(APP, rule, spellings[0])).isEqualTo(20 - spellings.length);
    }

    @Test
    void headerIsConvertedToo() {
        APP.get("/header", "X-Id", "1");

        assertThat(APP.get("/header", "X-Id", "01").remaining()).isEqualTo(18);
    }

    @Test
    void textKeepsItsSpellingsApart() {
        APP.get("/p/text/7");

        assertThat(APP.get("/p/text/007").remaining()).isEqualTo(19);
    }

    @Test
    void valueThatDoesNotConvertIsTheApplicationsToRefuse() {
        assertThat(APP.statuses(21, "/p/long/x")).startsWith(400).endsWith(400, 429);
        assertThat(APP.get("/p/double/NaN").status()).isEqualTo(200);
    }
}
