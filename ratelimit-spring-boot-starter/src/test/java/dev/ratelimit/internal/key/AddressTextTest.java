package dev.ratelimit.internal.key;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.util.NetUtil;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Stored keys hold the hash of an address as Netty writes it, so Netty is the reference for reading and writing. */
class AddressTextTest {

    private static final String[] GROUPS = {"0", "0", "0", "0", "0000", "1", "a", "00F", "ffff", "FFFF", "2001", "db8"};
    private static final String[] ODD = {"", "12345", "g", "-1", "+1", "\u0661", "1.2.3.4", " "};
    private static final String[] OCTETS = {
        "0", "1", "7", "010", "000", "99", "192", "255", "255", "256", "0001", "", "a"
    };

    private final Random random = new Random(1);

    @Test
    void readsAndWritesAsNettyDoes() {
        Map<String, String> differences = new TreeMap<>();
        int valid = 0;
        for (int i = 0; i < 200_000 && differences.size() < 20; i++) {
            String text = random.nextInt(8) == 0 ? dotted() : withColons();
            // One colon is followed by a port, and spaces around the whole are dropped.
            if (text.chars().filter(c -> c == ':').count() == 1 || !text.equals(text.strip())) {
                continue;
            }
            String expected = byNetty(text);
            String actual = String.valueOf(Address.parse(text));
            valid += expected.equals("null") ? 0 : 1;
            if (!actual.equals(expected)) {
                differences.put(text, actual + " and not " + expected);
            }
        }
        assertThat(differences).isEmpty();
        assertThat(valid).isGreaterThan(20_000);
    }

    private static String byNetty(String text) {
        byte[] bytes = NetUtil.createByteArrayFromIpAddressString(text);
        if (bytes == null) {
            return "null";
        }
        return NetUtil.bytesToIpAddress(
                Address.of(bytes).isIpv4() ? Arrays.copyOfRange(bytes, bytes.length - 4, bytes.length) : bytes);
    }

    private String dotted() {
        return Stream.generate(() -> any(OCTETS))
                .limit(random.nextInt(10) == 0 ? 3 + random.nextInt(3) : 4)
                .collect(Collectors.joining("."));
    }

    private String withColons() {
        boolean endsDotted = random.nextInt(3) == 0;
        int groups = random.nextInt(10);
        int gap = random.nextInt(groups + 3);
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < groups; i++) {
            text.append(i == gap ? "::" : i == 0 ? "" : ":");
            text.append(
                    random.nextInt(40) == 0
                            ? any(ODD)
                            : endsDotted && i < groups - 1 && random.nextInt(8) > 0 ? "0" : any(GROUPS));
        }
        text.append(gap == groups ? "::" : endsDotted ? ":" : "").append(endsDotted ? dotted() : "");
        return text + (random.nextInt(10) == 0 ? "%eth0" : "");
    }

    private String any(String[] choices) {
        return choices[random.nextInt(choices.length)];
    }
}
