package dev.ratelimit.faults;

import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Bean;

/** A client with Redisson's defaults: three seconds for a reply, then four more tries. The test closes it. */
class ApplicationsClient {

    @Bean(destroyMethod = "")
    RedissonClient redisson(@Value("${test.redis}") String url) {
        Config config = new Config();
        config.useSingleServer().setAddress(url);
        return Redisson.create(config);
    }
}
