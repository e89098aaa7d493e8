package dev.ratelimit.internal.key;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A list of CIDR blocks. A look-up costs one step per distinct prefix length, however long the list. */
public final class Networks {

    private static final Pattern CIDR =
            Pattern.compile("([\\d.]+|\\[?[\\p{XDigit}.]*:[\\p{XDigit}.]*:[\\p{XDigit}:.]*]?)(?:\\s*/\\s*(\\d{1,3}))?");

    /** Private, shared (carrier-grade NAT), link-local and loopback addresses, which the Internet does not route. */
    public static final Networks PRIVATE = new Networks(Stream.of(
                    "10.0.0.0/8",
                    "172.16.0.0/12",
                    "192.168.0.0/16",
                    "100.64.0.0/10",
                    "169.254.0.0/16",
                    "127.0.0.0/8",
                    "fc00::/7",
                    "fe80::/10",
                    "::1")
            .map(block -> Objects.requireNonNull(Block.parse(block)))
            .toList());

    private final Map<Integer, Set<Address>> byPrefix = new HashMap<>();

    public Networks(List<Block> blocks) {
        for (Block block : blocks) {
            byPrefix.computeIfAbsent(block.bits(), bits -> new HashSet<>()).add(block.address());
        }
    }

    public boolean isEmpty() {
        return byPrefix.isEmpty();
    }

    /** An address is only in blocks of its own family, and the unknown address is in none. */
    public boolean contains(Address address) {
        if (address.equals(Address.UNKNOWN)) {
            return false;
        }
        // IPv4 addresses are held in their mapped form, which a short IPv6 prefix such as ::/0 would cover.
        int shortest = address.isIpv4() ? Address.IPV4_START : 0;
        for (Map.Entry<Integer, Set<Address>> blocks : byPrefix.entrySet()) {
            if (blocks.getKey() >= shortest && blocks.getValue().contains(address.firstBits(blocks.getKey()))) {
                return true;
            }
        }
        return false;
    }

    /** The addresses that share the first {@code bits} of 128. */
    public record Block(Address address, int bits) {

        /** Clears the other bits, so that every spelling of one block is equal. */
        public Block {
            address = address.firstBits(bits);
        }

        @Override
        public String toString() {
            return address + "/" + (address.isIpv4() ? bits - Address.IPV4_START : bits);
        }

        /** Reads {@code 10.0.0.0/8}, {@code 2001:db8::/32} or one address; null for anything else. */
        public static @Nullable Block parse(String text) {
            Matcher cidr = CIDR.matcher(text);
            Address address =
                    text.length() <= Address.LONGEST_TEXT && cidr.matches() ? Address.parse(cidr.group(1)) : null;
            if (address == null) {
                return null;
            }
            int skipped = text.contains(":") ? 0 : Address.IPV4_START;
            int bits = cidr.group(2) == null ? Address.BITS : skipped + Integer.parseInt(cidr.group(2));
            return bits > Address.BITS ? null : new Block(address, bits);
        }
    }
}
