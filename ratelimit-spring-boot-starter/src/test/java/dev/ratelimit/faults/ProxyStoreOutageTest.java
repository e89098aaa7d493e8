package dev.ratelimit.faults;

import org.junit.jupiter.api.Tag;

@Tag("servers")
class ProxyStoreOutageTest extends OutageContract {

    @Override
    Site start(String url) {
        return Site.start("ratelimit.redis.url=" + url, "ratelimit.store=proxy-manager");
    }
}
