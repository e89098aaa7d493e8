package dev.ratelimit.promises;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.context.annotation.ImportCandidates;

/** A program written against the released Java API still compiles and links. */
class JavaApiTest {

    private static final List<String> RELEASED = Stream.of("java-api.txt", "0.2.0/java-api.txt")
            .flatMap(file -> Released.lines(file).stream())
            .toList();

    static Stream<String> types() {
        return RELEASED.stream().map(line -> line.split(" ")[0]).distinct();
    }

    @ParameterizedTest
    @MethodSource("types")
    void offersAllThatItOffered(String type) throws ClassNotFoundException {
        List<String> offered = RELEASED.stream()
                .filter(line -> line.startsWith(type + " ") && !line.startsWith(type + " demands "))
                .toList();

        assertThat(Signatures.offers(Class.forName(type))).containsAll(offered);
    }

    @ParameterizedTest
    @MethodSource("types")
    void demandsNothingNew(String type) throws ClassNotFoundException {
        assertThat(Signatures.demands(Class.forName(type)))
                .as("Users implement and fake these types, so a new method or attribute needs a default")
                .filteredOn(line -> !RELEASED.contains(line))
                .isEmpty();
    }

    @Test
    void theAutoConfigurationKeepsTheNameThatTestSlicesImport() throws ClassNotFoundException {
        String name = "dev.ratelimit.autoconfigure.RateLimitAutoConfiguration";

        assertThat(Class.forName(name)).isPublic();
        assertThat(ImportCandidates.load(AutoConfiguration.class, null)).contains(name);
    }
}
