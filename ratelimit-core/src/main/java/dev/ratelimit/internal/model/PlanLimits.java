package dev.ratelimit.internal.model;

import java.util.List;

/** What one rule gives one plan: the limits after the region's share and the operators' scale, and a bucket for each. */
public record PlanLimits(Limits stated, List<BucketSpec> buckets) {

    public static final PlanLimits UNLIMITED = new PlanLimits(Limits.UNLIMITED, List.of());

    /** The largest cost that every bucket can hold. */
    public long capacity() {
        long capacity = stated.zero() ? 0 : Long.MAX_VALUE;
        for (BucketSpec bucket : buckets) {
            capacity = bucket.holdsPermits()
                    ? capacity
                    : Math.min(capacity, bucket.limit().capacity());
        }
        return capacity;
    }

    /** For a caller whose plan is not known: no month judges them, and they earn no ban. */
    public PlanLimits whileUnknown() {
        return new PlanLimits(
                new Limits(
                        stated.each().stream()
                                .filter(limit -> limit.kind() != Limit.Kind.MONTH)
                                .toList(),
                        stated.zero()),
                buckets.stream()
                        .filter(bucket -> bucket.algorithm() != Algorithm.MONTH)
                        .map(BucketSpec::withoutBan)
                        .toList());
    }

    public boolean hasPermits() {
        for (BucketSpec bucket : buckets) {
            if (bucket.holdsPermits()) {
                return true;
            }
        }
        return false;
    }
}
