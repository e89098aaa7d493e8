package dev.ratelimit.internal.key;

import java.util.Collections;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Values by CIDR block. A look-up costs one step per distinct prefix length, however many blocks there are. Any number
 * of threads may read while one writes.
 */
public final class BlockMap<V> {

    private final Map<Networks.Block, V> values = new ConcurrentHashMap<>();
    private final Map<Integer, Integer> blocksByPrefix = new ConcurrentHashMap<>();

    /** Null removes the block. */
    public void set(Networks.Block block, @Nullable V value) {
        V old = value == null ? values.remove(block) : values.put(block, value);
        if ((old == null) != (value == null)) {
            blocksByPrefix.merge(
                    block.bits(), value == null ? -1 : 1, (count, one) -> count + one == 0 ? null : count + one);
        }
    }

    public boolean isEmpty() {
        return blocksByPrefix.isEmpty();
    }

    public Map<Networks.Block, V> all() {
        return Collections.unmodifiableMap(values);
    }

    /** The blocks that hold an address, with their values. As in {@link Networks}, only those of its own family. */
    public Stream<Map.Entry<Networks.Block, V>> around(Address address) {
        int shortest = address.isIpv4() ? Address.IPV4_START : 0;
        return blocksByPrefix.keySet().stream()
                .filter(bits -> bits >= shortest && !address.equals(Address.UNKNOWN))
                .mapMulti((bits, found) -> {
                    Networks.Block block = new Networks.Block(address, bits);
                    V value = values.get(block);
                    if (value != null) {
                        found.accept(Map.entry(block, value));
                    }
                });
    }
}
