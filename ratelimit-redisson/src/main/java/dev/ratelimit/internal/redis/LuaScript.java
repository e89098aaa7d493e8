package dev.ratelimit.internal.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.internal.redis.RedissonInternals.Command;
import dev.ratelimit.internal.redis.ServerConnections.Sharing;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import org.redisson.client.codec.Codec;

/** A script from resource files, run on the master and never sent twice. Its arguments are bytes or text. */
final class LuaScript {

    private final RedisLink redis;
    private final Codec codec;
    private final Sharing sharing;
    private final byte[] source;
    private final byte[] sha;

    /** What one run is given. There is at least one key. */
    record Run(List<?> keys, List<?> arguments) {}

    /** Joins the files, which lie beside this class, in this order. The codec reads the replies. */
    LuaScript(RedisLink redis, Codec codec, String... files) {
        this(redis, codec, Sharing.EXCLUSIVE, files);
    }

    private LuaScript(RedisLink redis, Codec codec, Sharing sharing, String... files) {
        this.redis = redis;
        this.codec = codec;
        this.sharing = sharing;
        try {
            ByteArrayOutputStream text = new ByteArrayOutputStream();
            for (String file : files) {
                try (InputStream in = Objects.requireNonNull(LuaScript.class.getResourceAsStream(file), file)) {
                    in.transferTo(text);
                }
            }
            source = text.toByteArray();
            sha = HexFormat.of()
                    .formatHex(MessageDigest.getInstance("SHA-1").digest(source))
                    .getBytes(UTF_8);
        } catch (IOException | NoSuchAlgorithmException e) {
            throw new IllegalStateException("Cannot load " + List.of(files), e);
        }
    }

    /**
     * A script whose runs share one connection. If the network loses a reply there, runs get one another's, so the caller
     * must recognise its own and report any other to {@link RedissonInternals#closePipelines}.
     */
    static LuaScript pipelined(RedisLink redis, Codec codec, String... files) {
        return new LuaScript(redis, codec, Sharing.PIPELINED, files);
    }

    <T> CompletableFuture<T> run(List<?> keys, Object... arguments) {
        return this.<T>runAll(List.of(new Run(keys, List.of(arguments)))).get(0);
    }

    /** For a key under its {@link RedissonInternals#storedName}. */
    <T> CompletableFuture<T> runOnStored(String key, Object... arguments) {
        return this.<T>send(List.of(new Run(List.of(key), List.of(arguments))), UnaryOperator.identity())
                .get(0);
    }

    /** The runs for one master travel together. Each has its own reply, or failure. */
    <T> List<CompletableFuture<T>> runAll(List<Run> runs) {
        return send(runs, redis.internals()::storedName);
    }

    @SuppressWarnings("unchecked") // Callers know what their script answers.
    private <T> List<CompletableFuture<T>> send(List<Run> runs, UnaryOperator<String> storedName) {
        List<Command> commands = new ArrayList<>(runs.size());
        List<CompletableFuture<T>> replies = new ArrayList<>(runs.size());
        for (Run run : runs) {
            List<Object> parts = new ArrayList<>(2 + run.keys.size() + run.arguments.size());
            parts.add(sha);
            // As bytes, since Redisson would take a buffer from its pool for each piece of text.
            parts.add(Integer.toString(run.keys.size()).getBytes(UTF_8));
            run.keys.forEach(key -> parts.add(storedName.apply(key.toString()).getBytes(UTF_8)));
            parts.addAll(run.arguments);
            int slot = redis.internals()
                    .slotOfStored(storedName.apply(run.keys.get(0).toString()));
            Command command = Command.script(slot, sharing, codec, parts.toArray(), source);
            commands.add(command);
            replies.add((CompletableFuture<T>) command.reply());
        }
        redis.send(commands);
        return replies;
    }
}
