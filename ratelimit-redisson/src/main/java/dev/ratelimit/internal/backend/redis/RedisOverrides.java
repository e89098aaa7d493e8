package dev.ratelimit.internal.backend.redis;

import dev.ratelimit.internal.live.OverrideStore;
import dev.ratelimit.internal.redis.LuaScript;
import dev.ratelimit.internal.redis.RedisLink;
import dev.ratelimit.internal.store.StoreException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.redisson.client.codec.StringCodec;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Live entries in one Redis hash, with a channel of the same name that says when it has changed. It keeps a copy, and puts
 * that back when Redis has lost it. One call at a time.
 */
final class RedisOverrides implements OverrideStore {
    private static final Logger LOG = LoggerFactory.getLogger(RedisOverrides.class);

    private final LuaScript script;
    private final RedisLink redis;
    private final String name;
    private final Map<String, String> copy = new HashMap<>();

    RedisOverrides(RedisLink redis, String prefix) {
        script = new LuaScript(redis, StringCodec.INSTANCE, RedisOverrides.class, "overrides.lua");
        this.redis = redis;
        name = prefix + ":live";
    }

    @Override
    public String name() {
        return "Redis";
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // If the message is lost, polling finds the change.
    public Update read(String knownVersion) {
        List<String> reply = run(List.of("read", knownVersion));
        if (reply.get(0).equals("lost")) {
            reply = run(List.of("restore", knownVersion, UUID.randomUUID().toString(), copyAsLines()));
            LOG.warn("Redis had lost live changes, as after a restart or a failover. They have been put back.");
            redis.publish(name, CHANGED);
            redis.suspectDataLoss();
        }
        Map<String, String> texts = new HashMap<>();
        for (int i = 2; i < reply.size(); i += 2) {
            texts.put(reply.get(i), reply.get(i + 1));
        }
        boolean whole = reply.get(1).equals("all");
        if (whole) {
            copy.clear();
        }
        remember(texts);
        return new Update(reply.get(0), whole, texts);
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // If the message is lost, polling finds the change.
    public Optional<String> write(String knownVersion, Map<String, String> texts) {
        List<String> arguments =
                new ArrayList<>(List.of("write", knownVersion, UUID.randomUUID().toString()));
        texts.forEach((field, text) -> arguments.addAll(List.of(field, text)));
        String version = run(arguments).get(0);
        if (version.equals("conflict")) {
            return Optional.empty();
        }
        remember(texts);
        redis.publish(name, CHANGED);
        return Optional.of(version);
    }

    private void remember(Map<String, String> texts) {
        texts.forEach((field, text) -> copy.compute(field, (same, old) -> text.isEmpty() ? null : text));
    }

    /** One argument, since there can be more fields than a command may have. Only a damaged one has a line break. */
    private String copyAsLines() {
        StringBuilder lines = new StringBuilder();
        copy.forEach((field, text) -> {
            if (!field.matches("format|epoch|revision|write:.*") && !(field + text).contains("\n")) {
                lines.append(field).append('\n').append(text).append('\n');
            }
        });
        return lines.toString();
    }

    private List<String> run(List<String> arguments) {
        List<String> reply = redis.await(() -> script.<List<String>>run(List.of(name), arguments.toArray()));
        if (reply.get(0).equals("unreadable")) {
            throw new StoreException(
                    StoreException.Kind.ERROR, name + " holds something that this release cannot read");
        }
        return reply;
    }
}
