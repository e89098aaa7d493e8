package dev.ratelimit.internal.fleet;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ApplicationsTest {

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            a.Main in shop | b.Moved in shop   | true
            a.Main in shop | a.Main in billing | false
            a.Main in shop | a.Main            | true
            a.Main         | b.Main in shop    | false
            """)
    void theProjectsNameDecidesWhereBothHaveOne(String one, String other, boolean same) {
        assertThat(Self.areOneApplication(one, other)).isEqualTo(same);
    }
}
