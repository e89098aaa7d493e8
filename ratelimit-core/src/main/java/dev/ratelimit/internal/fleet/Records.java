package dev.ratelimit.internal.fleet;

import dev.ratelimit.internal.key.Digest;
import java.util.List;
import java.util.Map;

/** The last hour: this instance's in its heap, or every instance's in the store. */
interface Records {

    Map<Counter, Long> counts();

    /** At least the most refused of each period under this rule, or with no name under any. */
    Map<Offender, Long> offenders(String rule);

    List<Refusal> refusals(Digest client);

    /** The instances that are listed beside these records. */
    default List<Member> members() {
        return List.of();
    }
}
