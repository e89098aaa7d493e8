package dev.ratelimit.internal.caller;

import dev.ratelimit.internal.key.Address;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.KeyPart;
import org.jspecify.annotations.Nullable;

/** Makes keys from text, so that the spellings of one value are one key. */
final class Keys {

    private Keys() {}

    /** Null if the text is blank. */
    static @Nullable Key of(KeyPart part, String text, int ipv6Prefix) {
        Address address = part.isAddress() ? Address.parse(text) : null;
        if (address != null) {
            return of(part, address, ipv6Prefix);
        }
        String usual = switch (part.source()) {
            case PARAM -> KeyPart.fold(text);
            case HEADER -> HeaderSpellings.usual(part.name(), text);
            default -> text;
        };
        return usual.isBlank() ? null : Key.of(KeyValue.id(usual));
    }

    static Key of(KeyPart part, Address address, int ipv6Prefix) {
        return Key.of(
                part.source() == KeyPart.Source.SUBNET
                        ? address.subnet(Integer.parseInt(part.name()))
                        : address.counted(ipv6Prefix));
    }
}
