package dev.ratelimit.internal.redis;

/** Lets tests of the settings read a URL as start-up would, without making a client. */
public final class RedisUrls {

    private RedisUrls() {}

    /** The address as the log shows it. */
    public static String describe(String url, String property) {
        return RedisUrl.parse(url, property).target().toString();
    }
}
