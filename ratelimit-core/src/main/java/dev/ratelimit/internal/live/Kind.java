package dev.ratelimit.internal.live;

import dev.ratelimit.internal.text.Names;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The kinds of live entry, and how many of each there may be. An entry goes by the name {@code kind:id}. */
public enum Kind {
    RULE(200),
    PLAN(50),
    ASSIGNMENT(10_000),
    BAN(10_000),
    NETWORK_BAN(10_000),
    SWITCHES(1);

    final int most;
    private final String prefix = Names.of(this) + ":";

    Kind(int most) {
        this.most = most;
    }

    /** Null for the hash's own fields, and for kinds that a later release may add. */
    static @Nullable Kind of(String field) {
        return Stream.of(values())
                .filter(kind -> field.startsWith(kind.prefix))
                .findFirst()
                .orElse(null);
    }

    static String id(String field) {
        return field.substring(field.indexOf(':') + 1);
    }

    String field(String id) {
        return prefix + id;
    }

    /** Whether the entry is about callers. There are thousands of these, and none of them changes a rule. */
    public boolean isPerClient() {
        return this == ASSIGNMENT || this == BAN || this == NETWORK_BAN;
    }
}
