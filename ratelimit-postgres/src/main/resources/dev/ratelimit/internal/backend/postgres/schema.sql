-- The tables of ratelimit.store=postgres. Times are epoch milliseconds. The application's user needs:
--
--   GRANT USAGE ON SCHEMA ratelimit TO app;
--   GRANT SELECT, INSERT, UPDATE, DELETE ON ratelimit.ratelimit_buckets, ratelimit.ratelimit_records TO app;
--   GRANT SELECT ON ratelimit.ratelimit_version TO app;

CREATE SCHEMA IF NOT EXISTS ratelimit;

-- Only the key has an index, and each page keeps room, so that an update stays in its page and leaves the index alone.
CREATE TABLE ratelimit.ratelimit_buckets (
    key        text COLLATE "C" PRIMARY KEY,
    value      bytea NOT NULL,
    expires_at bigint NOT NULL
) WITH (fillfactor = 70);

CREATE TABLE ratelimit.ratelimit_records (
    key        text COLLATE "C",
    field      text COLLATE "C",
    value      text NOT NULL,
    count      bigint NOT NULL,
    expires_at bigint NOT NULL,
    PRIMARY KEY (key, field)
) WITH (fillfactor = 70);

CREATE TABLE ratelimit.ratelimit_version (
    version integer PRIMARY KEY
);

INSERT INTO ratelimit.ratelimit_version VALUES (1);
