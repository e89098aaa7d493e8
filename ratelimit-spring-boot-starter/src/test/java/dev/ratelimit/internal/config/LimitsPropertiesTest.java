package dev.ratelimit.internal.config;

import static dev.ratelimit.internal.config.LimitsTest.parse;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.model.Limits;
import dev.ratelimit.internal.text.InvalidSettingException;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;

class LimitsPropertiesTest {

    record Written(String text, Limit limit) {}

    record Unit(String name, long millis) {}

    @Property(seed = "1", tries = 500)
    void everySpellingGivesTheLimitsThatWereMeant(@ForAll("lists") List<Written> list) {
        assertThat(parse(list.stream().map(Written::text).collect(Collectors.joining(", ")))
                        .each())
                .isEqualTo(list.stream().map(Written::limit).toList());
    }

    @Property(seed = "2", tries = 500)
    void listWithoutSpacesIsReadRightOrRefusedButNeverMisread(@ForAll("lists") List<Written> list) {
        String text = list.stream().map(Written::text).collect(Collectors.joining(","));
        // "burst 5,100,200/min" could be cut in two places.
        boolean ambiguous = text.matches("(?i).*burst \\d{1,3}(,\\d{3}){2}.*");
        Throwable refusal = catchThrowable(() -> parse(text));

        if (ambiguous && refusal != null) {
            assertThat(refusal).isInstanceOf(InvalidSettingException.class);
        } else {
            assertThat(parse(text).each())
                    .isEqualTo(list.stream().map(Written::limit).toList());
        }
    }

    @Property(seed = "3", tries = 300)
    void printedQuotaReadsBack(@ForAll("lists") List<Written> list) {
        Limits quota = new Limits(list.stream().map(Written::limit).toList(), false);

        assertThat(parse(quota.toString())).isEqualTo(quota);
    }

    @Property(seed = "4", tries = 2000)
    void anyTextIsAQuotaInRangeOrAMessage(@ForAll("noise") String text) {
        Throwable refusal = catchThrowable(() -> parse(text));

        if (refusal != null) {
            assertThat(refusal).isInstanceOf(InvalidSettingException.class).hasMessageStartingWith("limit ");
        } else {
            assertThat(parse(text).each())
                    .allMatch(
                            limit -> Math.multiplyExact(Math.max(limit.count(), limit.capacity()), limit.periodMillis())
                                    < 1L << 53);
        }
    }

    @Property(seed = "5", tries = 300)
    void shareIsRoundedUp(@ForAll("written") Written written, @ForAll @IntRange(min = 1, max = 100) int percent) {
        Limit scaled = written.limit().scaled(BigDecimal.valueOf(percent, 2));

        assertThat(scaled.count()).isEqualTo((written.limit().count() * percent + 99) / 100);
        assertThat(scaled.capacity()).isEqualTo((written.limit().capacity() * percent + 99) / 100);
    }

    @Provide
    Arbitrary<List<Written>> lists() {
        return written()
                .list()
                .ofMinSize(1)
                .ofMaxSize(3)
                .uniqueElements(one -> one.limit().periodMillis());
    }

    @Provide
    Arbitrary<Written> written() {
        Arbitrary<Unit> units = Arbitraries.of(
                new Unit("ms", 1),
                new Unit("s", 1000),
                new Unit(" seconds", 1000),
                new Unit("m", 60_000),
                new Unit("min", 60_000),
                new Unit("h", 3_600_000),
                new Unit(" Day", 86_400_000));
        return Combinators.combine(
                        Arbitraries.longs().between(1, 1_000_000),
                        Arbitraries.longs().between(1, 90),
                        units,
                        Arbitraries.longs().between(1, 1_000_000).optional(0.5),
                        Arbitraries.of("/", " / ", " per ", "r/", " requests per "),
                        Arbitraries.of("%d", "%,d"),
                        Arbitraries.of(true, false),
                        Arbitraries.of(true, false))
                .as((count, amount, unit, burst, per, digits, iso, upper) -> {
                    long millis = amount * unit.millis();
                    String text = String.format(Locale.ROOT, digits, count)
                            + per
                            + (iso ? Duration.ofMillis(millis) : amount + unit.name())
                            + burst.map(size -> " burst " + String.format(Locale.ROOT, digits, size))
                                    .orElse("");
                    // A capital M alone is refused as ambiguous.
                    boolean capitals = upper && (iso || !unit.name().strip().equals("m"));
                    return new Written(
                            capitals ? text.toUpperCase(Locale.ROOT) : text,
                            new Limit(count, millis, burst.orElse(count)));
                });
    }

    @Provide
    Arbitrary<String> noise() {
        return Arbitraries.of(
                        "0",
                        "1",
                        "60",
                        "999999999",
                        "5/",
                        "5/",
                        "/",
                        ",",
                        "_",
                        ".",
                        "-",
                        " ",
                        " per ",
                        " burst ",
                        "s",
                        "d",
                        "PT",
                        "H",
                        "unlimited",
                        "[",
                        "]",
                        "{",
                        "\"",
                        "#",
                        "\n",
                        "\u0663")
                .list()
                .ofMaxSize(8)
                .map(parts -> String.join("", parts));
    }
}
