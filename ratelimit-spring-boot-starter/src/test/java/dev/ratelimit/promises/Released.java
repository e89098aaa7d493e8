package dev.ratelimit.promises;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import org.springframework.core.io.ClassPathResource;

/** The recordings of the releases in {@code src/test/resources/released}. They are never edited to pass a test. */
final class Released {

    private Released() {}

    /** A recording's lines, without comments and empty lines. */
    static List<String> lines(String file) {
        try {
            return new ClassPathResource("released/" + file)
                    .getContentAsString(UTF_8)
                    .lines()
                    .filter(line -> !line.isBlank() && !line.startsWith("#"))
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
