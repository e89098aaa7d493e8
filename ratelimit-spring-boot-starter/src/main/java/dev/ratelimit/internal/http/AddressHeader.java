package dev.ratelimit.internal.http;

import dev.ratelimit.internal.key.Address;
import dev.ratelimit.internal.key.Networks;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A header to which each proxy appends the address that called it. It is read from the right only, because everything
 * on the left may be the caller's own text, open quotes included.
 */
public record AddressHeader(String name) {

    static final AddressHeader X_FORWARDED_FOR = new AddressHeader("X-Forwarded-For");
    static final AddressHeader FORWARDED = new AddressHeader("Forwarded");

    private static final int MOST_HOPS = 32;
    private static final String FOR = "for=";
    private static final String CLOUDFRONT = "CloudFront-Viewer-Address";
    // The Workers of every Cloudflare customer arrive as this address. It is in Cloudflare's ranges, but is no proxy.
    private static final Address WORKERS = Objects.requireNonNull(Address.parse("2a06:98c0:3600::103"));

    /** The first address, going back from the peer through the header's value, that is not a trusted proxy's. */
    public Address caller(Address peer, String value, Networks trusted) {
        boolean rfc7239 = name.equalsIgnoreCase(FORWARDED.name);
        Address address = peer;
        int end = value.length();
        for (int hop = 0; end > 0 && trusted.contains(address) && !address.equals(WORKERS); hop++) {
            int comma = rfc7239 ? lastUnquoted(',', value, end) : value.lastIndexOf(',', end - 1);
            String entry = value.substring(comma + 1, end);
            Address next = rfc7239 ? forParameter(entry) : Address.parse(host(entry));
            if (next == null || hop == MOST_HOPS) {
                // Falling back on the last proxy would be worse: its address may be exempt.
                return Address.UNKNOWN;
            }
            address = next;
            end = comma;
        }
        return address;
    }

    /** CloudFront always adds a port, and puts no brackets around an IPv6 address. */
    private String host(String entry) {
        return name.equalsIgnoreCase(CLOUDFRONT) ? entry.replaceFirst(":\\d{1,5}\\s*$", "") : entry;
    }

    /** The address in an entry such as {@code for="[2001:db8::1]:4711";proto=https}, if it has exactly one. */
    private static @Nullable Address forParameter(String entry) {
        String node = null;
        int end = entry.length();
        while (end > 0) {
            int semicolon = lastUnquoted(';', entry, end);
            String pair = entry.substring(semicolon + 1, end).strip();
            if (pair.regionMatches(true, 0, FOR, 0, FOR.length())) {
                if (node != null) {
                    return null;
                }
                node = pair.substring(FOR.length());
            }
            end = semicolon;
        }
        return node == null ? null : Address.parse(unquoted(node));
    }

    private static int lastUnquoted(char separator, String text, int end) {
        boolean quoted = false;
        for (int i = end - 1; i >= 0; i--) {
            char c = text.charAt(i);
            if (c == separator && !quoted) {
                return i;
            }
            if (c == '"') {
                boolean escaped = quoted && i > 0 && text.charAt(i - 1) == '\\';
                quoted = escaped || !quoted;
            }
        }
        return -1;
    }

    private static String unquoted(String value) {
        return value.length() > 1 && value.startsWith("\"") && value.endsWith("\"")
                ? value.substring(1, value.length() - 1).replace("\\", "")
                : value;
    }
}
