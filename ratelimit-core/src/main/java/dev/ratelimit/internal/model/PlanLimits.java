package dev.ratelimit.internal.model;

import java.util.List;

/**
 * What one rule gives one plan: the limits after the region's share and the operators' scale, and a bucket for each.
 *
 * @param capacity the largest cost that every bucket can hold
 */
public record PlanLimits(Limits stated, List<BucketSpec> buckets, long capacity, boolean hasPermits) {

    public static final PlanLimits UNLIMITED = new PlanLimits(Limits.UNLIMITED, List.of());

    public PlanLimits(Limits stated, List<BucketSpec> buckets) {
        this(
                stated,
                buckets,
                buckets.stream()
                        .filter(bucket -> !bucket.holdsPermits())
                        .mapToLong(bucket -> bucket.limit().capacity())
                        .min()
                        .orElse(stated.zero() ? 0 : Long.MAX_VALUE),
                buckets.stream().anyMatch(BucketSpec::holdsPermits));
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
                        .filter(bucket -> !bucket.isMonth())
                        .map(BucketSpec::withoutBan)
                        .toList());
    }
}
