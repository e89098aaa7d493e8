package dev.ratelimit.internal.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.internal.redis.ServerConnections.Sharing;
import dev.ratelimit.internal.support.Causes;
import java.io.IOException;
import java.io.InputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.redisson.api.RScript;
import org.redisson.client.RedisNoScriptException;
import org.redisson.client.codec.Codec;

/** A script from resource files, run on the master and never sent twice. */
public final class LuaScript {

    private final RedisLink redis;
    private final RScript scripts;
    private final String source;
    private final String sha;

    /** Joins the files, which lie beside {@code owner}, in this order. */
    public LuaScript(RedisLink redis, Codec codec, Class<?> owner, String... files) {
        this(redis, codec, Sharing.EXCLUSIVE, owner, files);
    }

    private LuaScript(RedisLink redis, Codec codec, Sharing sharing, Class<?> owner, String... files) {
        this.redis = redis;
        scripts = redis.scripts(codec, sharing);
        try {
            StringBuilder text = new StringBuilder();
            for (String file : files) {
                try (InputStream in = Objects.requireNonNull(owner.getResourceAsStream(file), file)) {
                    text.append(new String(in.readAllBytes(), UTF_8));
                }
            }
            source = text.toString();
            sha = HexFormat.of().formatHex(MessageDigest.getInstance("SHA-1").digest(source.getBytes(UTF_8)));
        } catch (IOException | NoSuchAlgorithmException e) {
            throw new IllegalStateException("Cannot load " + List.of(files), e);
        }
    }

    /**
     * A script whose runs share one connection. If the network loses a reply there, runs get one another's, so the caller
     * must recognise its own and report any other to {@link RedisLink#closePipelines}.
     */
    public static LuaScript pipelined(RedisLink redis, Codec codec, Class<?> owner, String... files) {
        return new LuaScript(redis, codec, Sharing.PIPELINED, owner, files);
    }

    /** Goes by its hash, and sends the source only to a server that does not know it, which then keeps it. */
    public <T> CompletableFuture<T> run(RScript.ReturnType type, List<Object> keys, Object... arguments) {
        return run((String) keys.get(0), type, keys, arguments);
    }

    /** For a key under its {@link RedisLink#storedName}: bytes pass the client's name mapper by. */
    public <T> CompletableFuture<T> runOnStored(RScript.ReturnType type, String key, Object... arguments) {
        return run(key, type, List.of(key.getBytes(UTF_8)), arguments);
    }

    private <T> CompletableFuture<T> run(String route, RScript.ReturnType type, List<Object> keys, Object[] arguments) {
        return scripts.<T>evalShaAsync(route, RScript.Mode.READ_WRITE, sha, type, keys, arguments)
                .toCompletableFuture()
                .exceptionallyCompose(failure ->
                        Causes.find(failure, RedisNoScriptException.class).isPresent()
                                ? scripts.<T>evalAsync(route, RScript.Mode.READ_WRITE, source, type, keys, arguments)
                                : CompletableFuture.failedFuture(failure))
                .thenApply(reply -> {
                    redis.answered();
                    return reply;
                });
    }
}
