package dev.ratelimit.internal.redis;

import dev.ratelimit.internal.pause.PauseStore;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.redisson.client.codec.StringCodec;

/** The pauses in one Redis hash. */
final class RedisPauses implements PauseStore {

    private final RedisLink redis;
    private final LuaScript script;
    private final String key;

    RedisPauses(RedisLink redis, String keyPrefix) {
        this.redis = redis;
        script = new LuaScript(redis, StringCodec.INSTANCE, "pauses.lua");
        key = keyPrefix + ":pauses";
    }

    @Override
    public String name() {
        return "Redis";
    }

    @Override
    public boolean isEmpty() {
        return !redis.await(() -> redis.client().getBucket(key).isExistsAsync());
    }

    @Override
    public Snapshot exchange(Map<String, Long> millisByName) {
        List<String> arguments = new ArrayList<>(List.of(UUID.randomUUID().toString()));
        millisByName.forEach((name, millis) -> arguments.addAll(List.of(name, millis.toString())));
        List<String> reply = redis.await(() -> script.run(List.of(key), arguments.toArray()));
        Map<String, Long> millisLeft = new HashMap<>();
        for (int i = 1; i < reply.size(); i += 2) {
            millisLeft.put(reply.get(i), Long.valueOf(reply.get(i + 1)));
        }
        return new Snapshot(reply.get(0), millisLeft);
    }
}
