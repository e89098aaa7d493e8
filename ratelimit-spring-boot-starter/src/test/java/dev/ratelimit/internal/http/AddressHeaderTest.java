package dev.ratelimit.internal.http;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.key.Address;
import dev.ratelimit.internal.key.Networks;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AddressHeaderTest {

    private static final Address PROXY = Address.parse("10.0.0.1");
    private static final String[] PIECES = {
        "for=",
        "for=",
        "by=",
        "\"",
        "\"",
        "\\",
        ",",
        ";",
        "=",
        " ",
        "[",
        "]",
        ":",
        "_x",
        "10.0.0.2",
        "198.51.100.7",
        "::1",
        "é"
    };

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            for=192.0.2.1                                        | 192.0.2.1
            For="192.0.2.1:4711"                                 | 192.0.2.1
            for="[2001:db8::1]:_port";proto=https                | 2001:db8::1
            proto=https; for=192.0.2.1 ;by=198.51.100.7          | 192.0.2.1
            for=198.51.100.7, for=192.0.2.1, for=10.0.0.2        | 192.0.2.1
            for="198.51.100.7, for=192.0.2.1                     | 192.0.2.1
            for=192.0.2.1;host="a,for=198.51.100.7"              | 192.0.2.1
            for=192.0.2.1;host="a\\";for=198.51.100.7;b=\\"\\\\" | 192.0.2.1
            for=198.51.100.7, for=unknown                        | ::
            for=198.51.100.7, for=_hidden                        | ::
            for=198.51.100.7, proto=https                        | ::
            for=192.0.2.1;for=198.51.100.7                       | ::
            192.0.2.1                                            | ::
            """)
    void forwardedIsReadFromTheRight(String value, String caller) {
        assertThat(new AddressHeader("forwarded").caller(PROXY, value, Networks.PRIVATE))
                .isEqualTo(Address.parse(caller));
    }

    @ParameterizedTest
    @CsvSource({
        "198.51.100.7:46532, 198.51.100.7",
        "2001:db8:1:2:3:4:5:6:46532, 2001:db8:1:2:3:4:5:6",
        "2001:db8::1:443, 2001:db8::1",
        "2001:db8::5:6:7:8:443, 2001:db8::5:6:7:8",
        "2001:db8:7:::443, 2001:db8:7::",
        "[2001:db8::1]:443, 2001:db8::1"
    })
    void cloudFrontsPortIsNoPartOfTheAddress(String value, String caller) {
        assertThat(new AddressHeader("cloudfront-viewer-address").caller(PROXY, value, Networks.PRIVATE))
                .isEqualTo(Address.parse(caller));
    }

    @Test
    void cloudflareWorkerIsTheCallerAlthoughItIsInCloudflaresRanges() {
        Networks trusted = new Networks(Stream.of("10.0.0.0/24", "173.245.48.0/20", "2a06:98c0::/29")
                .map(Networks.Block::parse)
                .toList());

        assertThat(AddressHeader.X_FORWARDED_FOR.caller(PROXY, "192.0.2.1, 2a06:98c0:3600::103, 173.245.48.1", trusted))
                .isEqualTo(Address.parse("2a06:98c0:3600::103"));
    }

    @Test
    void nothingThatACallerSendsChangesWhatTheProxyAppended() {
        Random random = new Random(3);
        Address caller = Address.parse("2001:db8::1");
        for (int i = 0; i < 20_000; i++) {
            String sent = noise(random);
            String host = noise(random).replace("\\", "\\\\").replace("\"", "\\\"");
            String forwarded = sent + ", for=\"[2001:db8::1]\";host=\"" + host + "\", for=10.0.0.2";

            assertThat(AddressHeader.FORWARDED.caller(PROXY, forwarded, Networks.PRIVATE))
                    .as(forwarded)
                    .isEqualTo(caller);
            assertThat(AddressHeader.X_FORWARDED_FOR.caller(PROXY, sent + ", 2001:db8::1", Networks.PRIVATE))
                    .as(sent)
                    .isEqualTo(caller);
        }
    }

    @Test
    void anyValueGivesAnAddressAndNoneMovesAnUntrustedPeer() {
        Random random = new Random(4);
        Address stranger = Address.parse("192.0.2.1");
        for (int i = 0; i < 20_000; i++) {
            String value = noise(random);
            AddressHeader header = i % 2 == 0 ? AddressHeader.FORWARDED : AddressHeader.X_FORWARDED_FOR;

            assertThat(header.caller(PROXY, value, Networks.PRIVATE)).as(value).isNotNull();
            assertThat(header.caller(stranger, value, Networks.PRIVATE))
                    .as(value)
                    .isEqualTo(stranger);
        }
    }

    private static String noise(Random random) {
        return random.ints(random.nextInt(10), 0, PIECES.length)
                .mapToObj(n -> PIECES[n])
                .collect(Collectors.joining());
    }
}
