package dev.ratelimit.internal.fleet;

import java.util.List;

/**
 * Where instances list themselves, and add up their records period by period. Every call blocks for a second at most,
 * and may throw {@link StoreException}.
 */
public interface FleetStore extends Records {

    // The most rows of one period. A reader gets all of them in one call, during which the store may answer no check.
    int MOST_COUNTERS = 5000;
    int MOST_CLIENTS = 4000;

    /** The most lines of one client's refusals. */
    int MOST_REFUSALS = 20;

    /** Who is listed. If the instance {@code isNew}, the store did not know it, and so has none of its records. */
    record Membership(boolean isNew, List<Member> members) {}

    /** One instance's count under a name, the part of it that the store lacks, and the lines that go with it. */
    record Increment(String name, long added, long total, String lines) {}

    /** What the store lacks of one period.
     *
     * @param number rises with each report, so that one sent again after a lost reply is not counted twice
     */
    record Report(
            long number, long period, List<Increment> counts, List<Increment> offenders, List<Increment> clients) {}

    /** The product, for messages. */
    String name();

    /** Says that the instance is there. */
    Membership announce(String id, Member.Status status);

    /** False if the store does not know the instance, in which case nothing is stored. */
    boolean add(String id, Member.Status status, Report report, long keepMillis);

    void leave(String id);
}
