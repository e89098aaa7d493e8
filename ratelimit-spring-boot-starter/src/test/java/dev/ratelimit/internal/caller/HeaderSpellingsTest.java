package dev.ratelimit.internal.caller;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HeaderSpellingsTest {

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            Authorization       | Bearer aB.c           | bEARER   aB.c
            authorization       | Basic YW5uOnB3MQ==    | basic YW5uOnB3MR
            Authorization       | DPoP aB               | dpop aB
            Authorization       | ApiKey aB             | APIKEY aB
            Authorization       | aBcD                  | aBcD
            Host                | shop.example          | SHOP.example:443
            Host                | shop.example:8080     | Shop.Example:8080
            Origin              | https://shop.example  | HTTPS://Shop.example:443
            X-API-Key           | aB cD                 | aB cD
            """)
    void equalSpellingsBecomeTheUsualOneWhichStaysAsItIs(String header, String usual, String other) {
        assertThat(HeaderSpellings.usual(header, other)).isEqualTo(usual);
        assertThat(HeaderSpellings.usual(header, usual)).isEqualTo(usual);
    }
}
