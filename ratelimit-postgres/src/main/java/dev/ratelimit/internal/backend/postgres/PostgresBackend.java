package dev.ratelimit.internal.backend.postgres;

import dev.ratelimit.internal.backend.Backend;
import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.internal.support.Notices;

/** Everything in one PostgreSQL schema, under one key prefix, through three connections of its own. */
public final class PostgresBackend {

    private PostgresBackend() {}

    public static Backend on(PostgresTarget target, String keyPrefix) {
        StoreKeys keys = new StoreKeys(keyPrefix);
        Background background = new Background(target);
        PostgresStore buckets = new PostgresStore(target, background, keys, null);
        return new Backend("postgres", target.toString(), buckets, reachable -> {
            Notices notices = new PostgresNotices(background, keyPrefix, reachable);
            Sweeper sweeper = new Sweeper(background, reachable);
            return new Backend.Services(
                    new PostgresOverrides(background, notices, keyPrefix),
                    notices,
                    new PostgresPauses(background, keyPrefix + ":pauses"),
                    new PostgresRecords(background, keyPrefix + ":fleet:"),
                    new PostgresAnswers(buckets, keys, target.patience(), reachable),
                    () -> {
                        sweeper.close();
                        notices.close();
                        background.close();
                    });
        });
    }
}
