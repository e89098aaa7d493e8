package dev.ratelimit.internal.key;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** An IP address as 128 bits, with IPv4 in its IPv6-mapped form, so that every spelling of one address is equal. */
public record Address(long high, long low) {

    /** Stands in for whatever is not an address, such as junk in a header. It is in no block. */
    public static final Address UNKNOWN = new Address(0, 0);

    static final int BITS = 128;
    static final int LONGEST_TEXT = 100;

    /** How many bits come before an IPv4 address in its mapped form. */
    static final int IPV4_START = 96;

    private static final int GROUPS = 8;
    private static final Pattern BEFORE_IPV4 =
            Pattern.compile("(?i)(?:(?:0{1,4}:){5}|(?:0{1,4}(?::0{1,4}){0,4})?::(?:0{1,4}:){0,4})(?:ffff:|0{1,4}:)?");
    private static final int IPV6_SITE_BITS = 48;
    private static final long IPV4_MAPPED = 0xffffL << 32;

    /** Reads a literal, with or without brackets, port or zone; null for anything else. Never asks DNS. */
    public static @Nullable Address parse(String text) {
        if (text.length() > LONGEST_TEXT) {
            return null;
        }
        String host = host(text);
        return host.indexOf(':') < 0 ? ipv4(host) : ipv6(host);
    }

    /** From the 4 or 16 bytes of an address. */
    public static Address of(byte[] bytes) {
        ByteBuffer buffer = ByteBuffer.wrap(bytes);
        return bytes.length == Integer.BYTES
                ? new Address(0, IPV4_MAPPED | Integer.toUnsignedLong(buffer.getInt()))
                : new Address(buffer.getLong(), buffer.getLong());
    }

    /** What this address counts as. One IPv6 customer holds a whole subnet, so the subnet is the caller. */
    public KeyValue counted(int ipv6Prefix) {
        if (equals(UNKNOWN)) {
            return new KeyValue(KeyValue.Kind.ADDRESS, "unknown");
        }
        return new KeyValue(KeyValue.Kind.ADDRESS, isIpv4() ? toString() : firstBits(ipv6Prefix) + "/" + ipv6Prefix);
    }

    /** The IPv4 block of this size that holds the address. An IPv6 address counts by its /48, the size of one site. */
    public KeyValue subnet(int ipv4Bits) {
        return isIpv4()
                ? new KeyValue(KeyValue.Kind.ADDRESS, firstBits(IPV4_START + ipv4Bits) + "/" + ipv4Bits)
                : counted(IPV6_SITE_BITS);
    }

    Address firstBits(int bits) {
        return new Address(high & mask(bits), low & mask(bits - Long.SIZE));
    }

    /** In the canonical form of RFC 5952. This text is hashed into stored keys, so it must never change. */
    @Override
    public String toString() {
        if (isIpv4()) {
            return (low >>> 24 & 0xff) + "." + (low >>> 16 & 0xff) + "." + (low >>> 8 & 0xff) + "." + (low & 0xff);
        }
        List<String> groups = new ArrayList<>(GROUPS);
        int gapEnd = 0;
        int gap = 1;
        for (int i = 0, zeros = 0; i < GROUPS; i++) {
            long group = (i < 4 ? high : low) >>> (48 - 16 * (i % 4)) & 0xffff;
            groups.add(Long.toHexString(group));
            zeros = group == 0 ? zeros + 1 : 0;
            if (zeros > gap) {
                gap = zeros;
                gapEnd = i + 1;
            }
        }
        return gapEnd == 0
                ? String.join(":", groups)
                : String.join(":", groups.subList(0, gapEnd - gap)) + "::"
                        + String.join(":", groups.subList(gapEnd, GROUPS));
    }

    boolean isIpv4() {
        return high == 0 && (low & mask(32)) == IPV4_MAPPED;
    }

    private static long mask(int bits) {
        return bits <= 0 ? 0 : -1L << (Long.SIZE - Math.min(bits, Long.SIZE));
    }

    private static String host(String text) {
        String trimmed = text.strip();
        int bracket = trimmed.indexOf(']');
        if (trimmed.startsWith("[") && bracket > 0) {
            return trimmed.substring(1, bracket);
        }
        int colon = trimmed.indexOf(':');
        return colon > 0 && colon == trimmed.lastIndexOf(':') ? trimmed.substring(0, colon) : trimmed;
    }

    /** Decimal, also with leading zeros. The JDK's parser is no use here: what it cannot read, it takes to DNS. */
    private static @Nullable Address ipv4(String text) {
        long bits = 0;
        int start = 0;
        for (int part = 0; part < 4; part++) {
            int end = part == 3 ? text.length() : text.indexOf('.', start);
            int value = number(text, start, end, 10, 3);
            if (value < 0 || value > 255) {
                return null;
            }
            bits = bits << 8 | value;
            start = end + 1;
        }
        return new Address(0, IPV4_MAPPED | bits);
    }

    private static @Nullable Address ipv6(String withZone) {
        String text = withZone.indexOf('%') < 0 ? withZone : withZone.substring(0, withZone.indexOf('%'));
        if (text.indexOf('.') >= 0) {
            int last = text.lastIndexOf(':') + 1;
            boolean mapped = BEFORE_IPV4.matcher(text.substring(0, last)).matches()
                    && ipv6(text.substring(0, last) + "0:0") != null;
            return mapped ? ipv4(text.substring(last)) : null;
        }
        int gap = text.indexOf("::");
        String[] before = groups(gap < 0 ? text : text.substring(0, gap));
        String[] after = groups(gap < 0 ? "" : text.substring(gap + 2));
        int zeros = GROUPS - before.length - after.length;
        if (gap < 0 ? zeros != 0 : zeros < 1) {
            return null;
        }
        ByteBuffer bytes = ByteBuffer.allocate(2 * GROUPS);
        for (int i = 0; i < GROUPS; i++) {
            String group =
                    i < before.length ? before[i] : i < before.length + zeros ? "0" : after[i - before.length - zeros];
            int value = number(group, 0, group.length(), 16, 4);
            if (value < 0) {
                return null;
            }
            bytes.putShort((short) value);
        }
        return of(bytes.array());
    }

    private static String[] groups(String text) {
        return text.isEmpty() ? new String[0] : text.split(":", -1);
    }

    /** Negative unless it is ASCII digits alone, and not too many. */
    private static int number(String text, int start, int end, int radix, int mostDigits) {
        int value = end > start && end - start <= mostDigits ? 0 : -1;
        for (int i = start; i < end && value >= 0; i++) {
            int digit = text.charAt(i) < 128 ? Character.digit(text.charAt(i), radix) : -1;
            value = digit < 0 ? -1 : value * radix + digit;
        }
        return value;
    }
}
