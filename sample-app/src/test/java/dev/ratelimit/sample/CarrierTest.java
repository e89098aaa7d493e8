package dev.ratelimit.sample;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;

/** On the real clock, because a wait takes real time. */
@SpringBootTest
class CarrierTest {

    @Test
    void callsWaitTheirTurnAtFiveASecond(@Autowired Carrier carrier) {
        long start = System.nanoTime();

        List<Carrier.Quote> quotes =
                IntStream.range(0, 6).parallel().mapToObj(carrier::quote).toList();

        assertThat(quotes).hasSize(6);
        assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofMillis(950));
    }
}
