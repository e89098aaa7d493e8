package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import javax.cache.Caching;
import org.junit.jupiter.api.Test;
import org.redisson.api.RedissonClient;
import org.redisson.jcache.JCachingProvider;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.util.ClassUtils;

/** This application asks for Redisson through Redisson's starter, which it declares after ours. It gets all of it. */
class WholeRedissonTest extends RunningApi {

    @Test
    void keepsWhatTheStarterLeavesOut(@Autowired RedissonClient redisson) {
        redisson.getBucket("shelf").set(3);

        assertThat(redisson.reactive().getBucket("shelf").get().block()).isEqualTo(3);
        assertThat(redisson.rxJava().getBucket("shelf").get().blockingGet()).isEqualTo(3);
        assertThat(ClassUtils.isPresent("jodd.bean.BeanUtil", null)).isTrue();
    }

    @Test
    void keepsRedissonsJCacheProvider() {
        assertThat(Caching.getCachingProvider()).isInstanceOf(JCachingProvider.class);
    }
}
