package dev.ratelimit.internal.key;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class KeyTest {

    @Test
    void noTwoListsOfValuesShareADigest() {
        assertThat(Stream.of(
                                Key.of(List.of(KeyValue.id("ab"), KeyValue.id("c"))),
                                Key.of(List.of(KeyValue.id("a"), KeyValue.id("bc"))),
                                Key.of(KeyValue.id("abc")),
                                Key.of(KeyValue.id("10.0.0.1")),
                                Key.of(Address.parse("10.0.0.1").counted(64)),
                                Key.of(KeyValue.id("")),
                                Key.SHARED)
                        .map(Key::digest))
                .doesNotHaveDuplicates();
    }

    @Test
    void digestNeverChangesBecauseStoredBucketsAreNamedByIt() {
        assertThat(Key.of(KeyValue.id("demo-free")).digest()).hasToString("G2Yeoj2xHWAeKPibgg7NXQ");
    }

    @Test
    void handleLeadsBackToItsDigest() {
        Digest digest = Key.of(KeyValue.id("a")).digest();

        assertThat(Digest.ofHandle(digest.handle())).isEqualTo(digest);
        assertThat(Digest.ofHandle("h_short")).isNull();
    }

    @ParameterizedTest
    @CsvSource({"abc, ***", "abcdefgh, ab***", "sk_live_0123456789abcdef, sk_l***", "{a}:defgh, ?a***"})
    void idIsMasked(String id, String shown) {
        assertThat(Key.of(KeyValue.id(id))).hasToString(shown);
    }

    @ParameterizedTest
    @CsvSource({
        "192.0.2.7:8080, 192.0.2.7",
        "::ffff:192.0.2.7, 192.0.2.7",
        "::FFFF:c000:207, 192.0.2.7",
        "[2001:DB8:0:0:1::9]:443, 2001:db8::/64",
        "fe80::1%eth0, fe80::/64"
    })
    void everySpellingOfAnAddressCountsAsOne(String text, String counted) {
        assertThat(Address.parse(text).counted(64).text()).isEqualTo(counted);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "junk", "1.2.3", "1.2.3.256", "1::2::3", "[", "[]", ":", "%"})
    void junkIsNoAddress(String text) {
        assertThat(Address.parse(text)).isNull();
    }

    @ParameterizedTest
    @CsvSource({
        "10.0.0.0/8, 10.255.255.255, 11.0.0.0",
        "10.1.2.3/31, 10.1.2.2, 10.1.2.4",
        "192.0.2.7, ::ffff:192.0.2.7, 192.0.2.8",
        "0.0.0.0/0, 255.255.255.255, 2001:db8::1",
        "2001:db8::/65, 2001:db8::7fff:0:0:1, 2001:db8::8000:0:0:0"
    })
    void blockEndsAtItsPrefix(String block, String inside, String outside) {
        Networks networks = new Networks(List.of(Networks.Block.parse(block)));

        assertThat(networks.contains(Address.parse(inside))).isTrue();
        assertThat(networks.contains(Address.parse(outside))).isFalse();
    }
}
