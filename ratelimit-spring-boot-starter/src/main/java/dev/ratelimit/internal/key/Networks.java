package dev.ratelimit.internal.key;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A list of CIDR blocks. A look-up costs one step per distinct prefix length, however long the list. */
public final class Networks {

    private static final int IPV4_BITS = 32;
    private static final Pattern CIDR =
            Pattern.compile("([\\d.]+|\\[?[\\p{XDigit}.]*:[\\p{XDigit}.]*:[\\p{XDigit}:.]*]?)(?:\\s*/\\s*(\\d{1,3}))?");

    private final Map<Integer, Set<Address>> byPrefix = new HashMap<>();

    public Networks(List<Block> blocks) {
        for (Block block : blocks) {
            byPrefix.computeIfAbsent(block.bits(), bits -> new HashSet<>())
                    .add(block.address().firstBits(block.bits()));
        }
    }

    public boolean isEmpty() {
        return byPrefix.isEmpty();
    }

    public boolean contains(Address address) {
        for (Map.Entry<Integer, Set<Address>> blocks : byPrefix.entrySet()) {
            if (blocks.getValue().contains(address.firstBits(blocks.getKey()))) {
                return true;
            }
        }
        return false;
    }

    /** The addresses that share the first {@code bits} of 128. */
    public record Block(Address address, int bits) {

        /** Reads {@code 10.0.0.0/8}, {@code 2001:db8::/32} or one address; null for anything else. */
        public static @Nullable Block parse(String text) {
            Matcher cidr = CIDR.matcher(text);
            Address address = cidr.matches() ? Address.parse(cidr.group(1)) : null;
            if (address == null) {
                return null;
            }
            int skipped = text.contains(":") ? 0 : Address.BITS - IPV4_BITS;
            int bits = cidr.group(2) == null ? Address.BITS : skipped + Integer.parseInt(cidr.group(2));
            return bits > Address.BITS ? null : new Block(address, bits);
        }
    }
}
