-- The tables of ratelimit.store=postgres. Times are epoch milliseconds. The application's user needs:
--
--   GRANT USAGE ON SCHEMA ratelimit TO app;
--   GRANT SELECT, INSERT, UPDATE, DELETE ON ratelimit.ratelimit_buckets, ratelimit.ratelimit_records TO app;
--   GRANT SELECT ON ratelimit.ratelimit_version TO app;

-- A row reads as absent from its expires_at on, and the sweep deletes it 30 s later.
--
-- A writer first takes all its locks, in ascending order, with pg_advisory_xact_lock(0x726c696d, HASH). HASH is Java's
-- String.hashCode of a bucket's key up to its closing brace, of PREFIX:fleet: for the fleet, and otherwise of the whole
-- key. So there is no deadlock, a key needs no row to be locked, and a refusal writes nothing. Releases that run side by
-- side must agree on these.

CREATE SCHEMA IF NOT EXISTS ratelimit;

-- The keys are those that begin with a digest in Redis (docs/architecture.md). Integers are big-endian and 64 bits long.
--
--   tb, fw, lb      as in Redis
--   sl              each token's time less the one before, oldest first, in unsigned LEB128
--   sc              the window's start, the previous count and the current count
--   month           start, end, count, the part taken over from former buckets, and when those were last read
--   cc              each permit's number and the end of its lease
--   ban             nothing: it ends at expires_at
--   _subscription   when it was asked for, when it changed or 0, and the answer in UTF-8
--
-- Only the key has an index, and each page keeps room, so that an update stays in its page and leaves the index alone.
CREATE TABLE ratelimit.ratelimit_buckets (
    key        text COLLATE "C" PRIMARY KEY,
    value      bytea NOT NULL,
    expires_at bigint NOT NULL
) WITH (fillfactor = 70);

-- The fields of each key under PREFIX:
--
--   live                  as in Redis, but revision holds epoch:revision:stamp, and there is no format or epoch
--   pauses                DIGEST:RULE, which expires when the pause ends, and a random epoch
--   notices               a rising number, with a topic and a text. Kept for a minute
--   fleet:instances       an instance's id, with its status and the number of its last report. Kept for 80 minutes
--   fleet:counts:PERIOD   a name and its count, and so for offenders and clients. A client's value is their refusals
--
-- The key _sweep, with no prefix, says that an instance has swept lately.
CREATE TABLE ratelimit.ratelimit_records (
    key        text COLLATE "C",
    field      text COLLATE "C",
    value      text NOT NULL,
    count      bigint NOT NULL,
    expires_at bigint NOT NULL,
    PRIMARY KEY (key, field)
) WITH (fillfactor = 70);

-- An instance leaves a schema of any other version alone.
CREATE TABLE ratelimit.ratelimit_version (
    version integer PRIMARY KEY
);

INSERT INTO ratelimit.ratelimit_version VALUES (1);
