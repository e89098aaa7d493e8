package dev.ratelimit.internal.key;

import io.netty.util.NetUtil;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** An IP address as 128 bits, with IPv4 in its IPv6-mapped form, so that every spelling of one address is equal. */
public record Address(long high, long low) {

    /** Stands in for whatever is not an address, such as junk in a header. It is in no block. */
    public static final Address UNKNOWN = new Address(0, 0);

    static final int BITS = 128;
    static final int LONGEST_TEXT = 100;

    /** How many bits come before an IPv4 address in its mapped form. */
    static final int IPV4_START = 96;

    private static final int IPV6_SITE_BITS = 48;
    private static final long IPV4_MAPPED = 0xffffL << 32;

    /** Reads a literal, with or without brackets, port or zone; null for anything else. Never asks DNS. */
    public static @Nullable Address parse(String text) {
        byte[] bytes = text.length() > LONGEST_TEXT ? null : NetUtil.createByteArrayFromIpAddressString(host(text));
        return bytes == null ? null : of(bytes);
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

    @Override
    public String toString() {
        return isIpv4()
                ? NetUtil.intToIpAddress((int) low)
                : NetUtil.bytesToIpAddress(
                        ByteBuffer.allocate(16).putLong(high).putLong(low).array());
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
}
