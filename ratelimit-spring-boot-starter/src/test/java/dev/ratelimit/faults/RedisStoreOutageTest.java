package dev.ratelimit.faults;

class RedisStoreOutageTest extends OutageContract {

    @Override
    Site start(String url) {
        return Site.start("ratelimit.redis.url=" + url, TIMEOUT);
    }
}
