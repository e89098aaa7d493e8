package dev.ratelimit.internal.rule;

import java.util.List;

/** What one rule gives one plan: the quota after the region's share, and a bucket for each of its limits. */
public record Allowance(Quota quota, List<BucketSpec> buckets) {

    /** The largest cost that every bucket can hold. */
    public long capacity() {
        long capacity = quota.zero() ? 0 : Long.MAX_VALUE;
        for (BucketSpec bucket : buckets) {
            capacity = Math.min(capacity, bucket.limit().capacity());
        }
        return capacity;
    }
}
