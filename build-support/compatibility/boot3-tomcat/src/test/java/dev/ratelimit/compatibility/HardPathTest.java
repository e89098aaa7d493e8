package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.junit.jupiter.api.Test;

/** Spring 6 puts no bound of its own on a pattern's backtracking. */
class HardPathTest {

    @Test
    void pathThatWouldNeverFinishMatchingIsCounted() throws IOException {
        try (Site site = new Site("ratelimit.rules.ip.path=/t/{a}-{b}-{c}-{d}-{e}.json")) {
            String path = "/t/" + "-".repeat(4000);

            assertThat(site.get(path)).startsWith("HTTP/1.1 404");
            assertThat(site.get(path)).startsWith("HTTP/1.1 429");
        }
    }
}
