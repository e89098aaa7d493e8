package dev.ratelimit.internal.redis;

import dev.ratelimit.internal.live.RestoringOverrides;
import dev.ratelimit.internal.store.StoreException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.redisson.client.codec.StringCodec;

/** Live entries in one Redis hash, with a channel of the same name that says when it has changed. */
final class RedisOverrides extends RestoringOverrides {

    private final LuaScript script;
    private final RedisLink redis;
    private final String name;

    RedisOverrides(RedisLink redis, String prefix) {
        script = new LuaScript(redis, StringCodec.INSTANCE, "overrides.lua");
        this.redis = redis;
        name = prefix + ":live";
    }

    @Override
    public String name() {
        return "Redis";
    }

    @Override
    protected Optional<Update> fetch(String knownVersion) {
        List<String> reply = run(List.of("read", knownVersion));
        return reply.get(0).equals("lost") ? Optional.empty() : Optional.of(update(reply));
    }

    @Override
    protected Update restore(String knownVersion, String stamp, Map<String, String> fields) {
        // One argument, since there can be more fields than a command may have. Only a damaged one has a line break.
        StringBuilder lines = new StringBuilder();
        fields.forEach((field, text) -> {
            if (!(field + text).contains("\n")) {
                lines.append(field).append('\n').append(text).append('\n');
            }
        });
        Update update = update(run(List.of("restore", knownVersion, stamp, lines.toString())));
        redis.suspectDataLoss();
        return update;
    }

    @Override
    protected Optional<String> store(String knownVersion, String stamp, Map<String, String> texts) {
        List<String> arguments = new ArrayList<>(List.of("write", knownVersion, stamp));
        texts.forEach((field, text) -> arguments.addAll(List.of(field, text)));
        return Optional.of(run(arguments).get(0)).filter(version -> !version.equals("conflict"));
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // A notice may be lost.
    protected void announce() {
        redis.publish(name, CHANGED);
    }

    private static Update update(List<String> reply) {
        Map<String, String> texts = new HashMap<>();
        for (int i = 2; i < reply.size(); i += 2) {
            texts.put(reply.get(i), reply.get(i + 1));
        }
        return new Update(reply.get(0), reply.get(1).equals("all"), texts);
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
