/** The backend on PostgreSQL, through plain JDBC. */
@NullMarked
package dev.ratelimit.internal.backend.postgres;

import org.jspecify.annotations.NullMarked;
