package dev.ratelimit.compatibility;

import static dev.ratelimit.compatibility.Comparison.assertUnchanged;

import org.junit.jupiter.api.Test;

/** Adding the starter adds the starter's own beans, and changes nothing else. */
class Boot4BystandersTest {

    @Test
    void securedWebApplicationWithNoCacheProvider() throws Exception {
        assertUnchanged("+webmvc +security +actuator +cache", "ConcurrentMapCacheManager");
    }

    @Test
    void ehcacheBehindSpringsCacheAndHibernates() throws Exception {
        assertUnchanged(
                "+webmvc +cache +data-jpa h2 hibernate-jcache ehcache",
                "JCacheCacheManager",
                "spring.cache.cache-names=prices",
                "spring.jpa.properties.hibernate.cache.region.factory_class=jcache");
    }

    @Test
    void caffeineWithBootsAopSwitchedOff() throws Exception {
        assertUnchanged("+cache caffeine", "CaffeineCacheManager", "spring.aop.auto=false");
    }

    @Test
    void springDataRedis() throws Exception {
        assertUnchanged("+cache +data-redis +actuator", "RedisCacheManager");
    }

    @Test
    void theJCacheApiWithNoProviderAndProxiesByInterface() throws Exception {
        assertUnchanged("+cache cache-api", "ConcurrentMapCacheManager", "spring.aop.proxy-target-class=false");
    }
}
