package dev.ratelimit.compatibility;

import static dev.ratelimit.compatibility.Comparison.assertUnchanged;

import org.junit.jupiter.api.Test;

/** Adding the starter adds the starter's own beans, and changes nothing else. */
class Boot3BystandersTest {

    @Test
    void securedWebApplicationWithNoCacheProvider() throws Exception {
        assertUnchanged("+web +security +actuator +cache", "ConcurrentMapCacheManager");
    }

    @Test
    void ehcache() throws Exception {
        assertUnchanged("+cache ehcache cache-api", "JCacheCacheManager", "spring.cache.cache-names=prices");
    }
}
