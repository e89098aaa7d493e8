package dev.ratelimit.internal.store;

import dev.ratelimit.internal.key.Digest;

/** The names of buckets in a shared store. The braces keep one owner's buckets in one Cluster slot. */
public record StoreKeys(String prefix) {

    /** The name of the key that holds the last answer of the lookup about its owner. */
    public static final String ANSWER = "_subscription";

    public String bucket(Charge charge) {
        return key(charge.owner(), charge.spec().name());
    }

    public String ban(Charge charge) {
        return key(charge.owner(), charge.spec().banName());
    }

    /** A glob that matches every owner's keys, and nothing else. */
    public String pattern() {
        return prefix + ":{*";
    }

    public String key(Digest owner, String name) {
        return prefix + ":{" + owner + "}:" + name;
    }
}
