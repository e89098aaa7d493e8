package dev.ratelimit.internal.fleet;

import java.util.List;
import java.util.Map;

/** The last hour in its stored form: this instance's in its heap, or every instance's in the store. */
interface Records {

    List<Member> members();

    /** The sums by name. */
    Map<String, Long> counts(List<Long> periods);

    /** The sums by name, for at least the most refused of each period among the names that contain {@code part}. */
    Map<String, Long> offenders(List<Long> periods, String part);

    /** The lines under a client's handle. */
    List<String> refusals(List<Long> periods, String client);
}
