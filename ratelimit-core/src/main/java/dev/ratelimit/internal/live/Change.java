package dev.ratelimit.internal.live;

import org.jspecify.annotations.Nullable;

/** What became of the entry under one field. Null is no entry. */
record Change(
        Kind kind,
        String field,
        @Nullable Entry before,
        @Nullable Entry after) {}
