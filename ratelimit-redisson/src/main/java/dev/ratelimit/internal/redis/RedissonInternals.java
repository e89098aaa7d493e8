package dev.ratelimit.internal.redis;

import dev.ratelimit.internal.redis.ServerConnections.Sharing;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.WaitClock;
import dev.ratelimit.internal.support.Causes;
import dev.ratelimit.internal.support.Waiter;
import io.github.bucket4j.redis.redisson.Bucket4jRedisson;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.Channel;
import io.netty.util.Timer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.redisson.RedissonKeys;
import org.redisson.api.NodeType;
import org.redisson.api.RFuture;
import org.redisson.api.RedissonClient;
import org.redisson.client.RedisAskException;
import org.redisson.client.RedisClient;
import org.redisson.client.RedisNoScriptException;
import org.redisson.client.RedisRedirectException;
import org.redisson.client.codec.Codec;
import org.redisson.client.codec.StringCodec;
import org.redisson.client.handler.PingConnectionHandler;
import org.redisson.client.protocol.CommandData;
import org.redisson.client.protocol.RedisCommand;
import org.redisson.client.protocol.RedisCommands;
import org.redisson.client.protocol.decoder.ObjectListReplayDecoder;
import org.redisson.command.CommandAsyncExecutor;
import org.redisson.command.CommandAsyncService;
import org.redisson.connection.CRC16;
import org.redisson.connection.ConnectionManager;
import org.redisson.connection.MasterSlaveEntry;
import org.redisson.connection.NodeSource;
import org.redisson.connection.ServiceManager;
import org.redisson.misc.CompletableFutureWrapper;
import org.redisson.misc.RedisURI;

/**
 * The one user of Redisson's non-public API. A client knows where the masters are and how to log in to them. The
 * commands go past its pool, on {@link ServerConnections}: the pool sends a timed-out command again, keeps a connection
 * that has lost a reply, and may be the application's, whose connections are not ours to close.
 */
@SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for a connection to close.
final class RedissonInternals {

    private static final int SLOTS = 16_384;
    private static final int MOST_REDIRECTS = 4;
    private static final RedisCommand<?> EVALSHA = new RedisCommand<>("EVALSHA", new ObjectListReplayDecoder<>());
    private static final RedisCommand<?> EVAL = new RedisCommand<>("EVAL", new ObjectListReplayDecoder<>());

    private final CommandAsyncExecutor executor;
    private final ConnectionManager topology;
    private final Duration commandTimeout;
    private final WaitClock clock;
    private final Runnable onLostPipeline;
    private final Map<RedisClient, ServerConnections> servers = new ConcurrentHashMap<>();
    // Masters that a redirect has named, and that the client learns of only when it next scans the Cluster.
    private final Map<RedisURI, RedisClient> newMasters = new ConcurrentHashMap<>();
    private volatile boolean closed;

    /**
     * A command for the master of a slot.
     *
     * @param source of a script that is sent by its hash. It goes only to a server that does not know the hash
     */
    @SuppressWarnings("ArrayRecordComponent") // Never compared, and Redisson wants an array.
    record Command(
            int slot,
            Sharing sharing,
            Codec codec,
            RedisCommand<?> type,
            Object[] arguments,
            byte @Nullable [] source,
            CompletableFuture<Object> reply) {

        Command(int slot, Sharing sharing, Codec codec, RedisCommand<?> type, Object[] arguments) {
            this(slot, sharing, codec, type, arguments, null, new CompletableFuture<>());
        }

        /** The arguments are those of {@code EVALSHA}. */
        static Command script(int slot, Sharing sharing, Codec codec, Object[] arguments, byte[] source) {
            return new Command(slot, sharing, codec, EVALSHA, arguments, source, new CompletableFuture<>());
        }

        /** The same call, with the script's source in place of its hash. The server then keeps it. */
        Command bySource() {
            Object[] whole = arguments.clone();
            whole[0] = Objects.requireNonNull(source);
            return new Command(slot, sharing, codec, EVAL, whole, null, reply);
        }
    }

    RedissonInternals(RedissonClient client, Duration commandTimeout, WaitClock clock, Runnable onLostPipeline) {
        this.clock = clock;
        this.onLostPipeline = onLostPipeline;
        executor = ((RedissonKeys) client.getKeys()).getCommandExecutor();
        topology = executor.getConnectionManager();
        this.commandTimeout = commandTimeout;
    }

    /** True through a proxy too, unless that also wraps the objects that the client hands out. */
    static boolean areReachable(RedissonClient client) {
        return client.getKeys() instanceof RedissonKeys;
    }

    static Timer timerOf(RedissonClient client) {
        return ((RedissonKeys) client.getKeys())
                .getCommandExecutor()
                .getServiceManager()
                .getTimer();
    }

    /** Bucket4j's proxies for this Redis. They expect each key as its {@link #storedName}. */
    Bucket4jRedisson.RedissonBasedProxyManagerBuilder<String> stockProxies(Consumer<List<Command>> sender) {
        return Bucket4jRedisson.casBasedBuilder(new Diverted(executor, sender));
    }

    /** What the client's name mapper makes of a key. */
    String storedName(String key) {
        return services().getNameMapper().map(key);
    }

    /** False does not rule it out: some services hide a Cluster behind one address. */
    boolean isKnownToBeACluster() {
        return services().isClusterSetup();
    }

    boolean isShutDown() {
        return services().isShuttingDown();
    }

    private static Object ping(CompletableFuture<String> pong) {
        return new CommandData<>(pong, StringCodec.INSTANCE, RedisCommands.PING, new Object[0]);
    }

    /** The Cluster slot of the keys that have this text in braces. */
    static int slotOf(String hashTag) {
        return CRC16.crc16(hashTag.getBytes(StandardCharsets.US_ASCII)) % SLOTS;
    }

    /** A number that the slots of one master have in common, on every instance. Throws if none is known. */
    int masterNumber(int slot) {
        RedisURI address = masterOf(slot).getConfig().getAddress();
        // Instances may reach a single server by different names.
        return services().getCfg().isSingleConfig() ? 0 : address.getHost().hashCode() * 31 + address.getPort();
    }

    /** A client that has never connected does so now, on this thread. */
    private RedisClient masterOf(int slot) {
        MasterSlaveEntry shard = topology.getWriteEntry(slot);
        if (shard == null) {
            throw services().createNodeNotFoundException(new NodeSource(slot));
        }
        return shard.getClient();
    }

    List<Master> masters() {
        return topology.getEntrySet().stream()
                .<Master>map(shard -> (name, arguments) -> {
                    RedisCommand<?> type = new RedisCommand<>(name, new ObjectListReplayDecoder<>());
                    Command command = new Command(0, Sharing.EXCLUSIVE, StringCodec.INSTANCE, type, arguments);
                    send(List.of(command), shard.getClient(), false, 0);
                    return command.reply();
                })
                .toList();
    }

    /** A command that answers with a number. Its first argument is the stored name of a key or channel. */
    CompletableFuture<Object> tell(String command, Object... arguments) {
        Command told = new Command(
                slotOfStored((String) arguments[0]),
                Sharing.PIPELINED,
                StringCodec.INSTANCE,
                new RedisCommand<>(command),
                arguments);
        send(List.of(told));
        return told.reply();
    }

    int slotOfStored(String storedName) {
        return topology.calcSlot(storedName);
    }

    /** The commands share a connection in the same way. Those for one master go in one write. */
    void send(List<Command> commands) {
        Map<RedisClient, List<Command>> byMaster = new HashMap<>(2);
        for (Command command : commands) {
            try {
                byMaster.computeIfAbsent(masterOf(command.slot()), first -> new ArrayList<>())
                        .add(command);
            } catch (RuntimeException e) {
                command.reply().completeExceptionally(e);
            }
        }
        byMaster.forEach((master, own) -> send(own, master, false, MOST_REDIRECTS));
    }

    /** So that no request has to wait for the first connection to a master. */
    void openPipelines() {
        topology.getEntrySet().forEach(shard -> connectionsTo(shard.getClient()).pipeline());
    }

    /** A pipelined call got another call's reply, as would every later one on that connection. */
    void closePipelines() {
        servers.values().forEach(ServerConnections::closePipeline);
    }

    /** Closes our connections, and leaves the client as it is. */
    void close() {
        closed = true;
        servers.values().forEach(ServerConnections::close);
        newMasters.values().forEach(RedisClient::shutdownAsync);
    }

    @SuppressWarnings("unchecked") // Callers know what their command answers.
    private void send(List<Command> commands, RedisClient server, boolean asking, int redirectsLeft) {
        if (closed || isShutDown()) {
            commands.forEach(command -> command.reply().completeExceptionally(StoreException.closed()));
            return;
        }
        List<CommandData<?, ?>> data = new ArrayList<>(commands.size() + 1);
        if (asking) {
            data.add(new CommandData<>(
                    new CompletableFuture<>(), StringCodec.INSTANCE, RedisCommands.ASKING, new Object[0]));
        }
        List<CompletableFuture<Object>> replies = new ArrayList<>(commands.size());
        for (Command command : commands) {
            CompletableFuture<Object> reply = new CompletableFuture<>();
            replies.add(reply);
            data.add(new CommandData<>(
                    reply, command.codec(), (RedisCommand<Object>) command.type(), command.arguments()));
        }
        CompletableFuture<Object> last = Waiter.DONE.thenCompose(
                now -> connectionsTo(server).send(commands.get(0).sharing(), data, replies.get(replies.size() - 1)));
        last.whenComplete((any, lost) -> {
            for (int i = 0; i < commands.size(); i++) {
                Command command = commands.get(i);
                // Without a reply of its own by now, it has failed as the last one has.
                (replies.get(i).isDone() ? replies.get(i) : last).whenComplete((answer, failure) -> {
                    if (failure == null) {
                        command.reply().complete(answer);
                    } else if (command.source() != null
                            && Causes.find(failure, RedisNoScriptException.class)
                                    .isPresent()) {
                        send(List.of(command.bySource()));
                    } else {
                        redirectOrFail(command, failure, server, redirectsLeft);
                    }
                });
            }
        });
    }

    private void redirectOrFail(Command command, Throwable failure, RedisClient server, int redirectsLeft) {
        RedisRedirectException redirect =
                Causes.find(failure, RedisRedirectException.class).orElse(null);
        if (redirect == null || redirectsLeft == 0 || !services().getCfg().isClusterConfig()) {
            command.reply().completeExceptionally(failure);
            return;
        }
        // A redirected command has not run, so this is not a second charge.
        Waiter.DONE
                .thenCompose(now -> services().resolveIP(redirect.getUrl()))
                .thenAccept(address -> send(
                        List.of(command),
                        masterAt(address, server),
                        redirect instanceof RedisAskException,
                        redirectsLeft - 1))
                .exceptionally(unsent -> {
                    command.reply().completeExceptionally(unsent);
                    return null;
                });
    }

    private RedisClient masterAt(RedisURI address, RedisClient sibling) {
        MasterSlaveEntry shard = topology.getEntry(address);
        if (shard != null && address.equals(shard.getClient().getAddr())) {
            return shard.getClient();
        }
        String certifiedName = sibling.getConfig().getSslHostname();
        return newMasters.computeIfAbsent(address, absent -> {
            RedisClient master = topology.createClient(NodeType.MASTER, address, certifiedName);
            // Long after the next scan, and after the reply to any command that was sent before it.
            services().newTimeout(timer -> forget(address), 2 * commandTimeout.toSeconds() + 60, TimeUnit.SECONDS);
            return master;
        });
    }

    private void forget(RedisURI address) {
        RedisClient master = newMasters.remove(address);
        if (master != null) {
            master.shutdownAsync();
        }
    }

    private ServerConnections connectionsTo(RedisClient server) {
        ServerConnections known = servers.get(server);
        if (known != null) {
            return known;
        }
        // A server that is no longer a master was shut down, and our connections to it with it.
        servers.keySet().removeIf(RedisClient::isShutdown);
        return servers.computeIfAbsent(
                server,
                absent -> new ServerConnections(
                        () -> connect(server),
                        RedissonInternals::ping,
                        commandTimeout,
                        clock,
                        services().getGroup(),
                        onLostPipeline));
    }

    private static CompletableFuture<Channel> connect(RedisClient server) {
        return server.connectAsync().toCompletableFuture().thenApply(connection -> {
            Channel channel = connection.getChannel();
            // Closed as idle, Redisson neither reopens it nor tells the application's listener that Redis is gone.
            channel.closeFuture().addListener(closed -> connection.closeIdleAsync());
            // Redisson times its pings on another thread, and so closes a good connection when this JVM is stalled.
            if (channel.pipeline().get(PingConnectionHandler.class) != null) {
                channel.pipeline().remove(PingConnectionHandler.class);
            }
            return channel;
        });
    }

    private ServiceManager services() {
        return topology.getServiceManager();
    }

    /** Lets Bucket4j's proxies build their commands as usual, and hands those to a sender. */
    private static final class Diverted extends CommandAsyncService {
        private final Consumer<List<Command>> sender;

        Diverted(CommandAsyncExecutor executor, Consumer<List<Command>> sender) {
            super(executor, false);
            this.sender = sender;
        }

        /** The cache relies on SCRIPT LOAD, which some services refuse. */
        @Override
        protected boolean isEvalCacheActive() {
            return false;
        }

        @Override
        @SuppressWarnings("unchecked") // As in the method that this replaces.
        public <V, R> RFuture<R> async(
                boolean readOnly,
                NodeSource source,
                Codec codec,
                RedisCommand<V> type,
                Object[] arguments,
                boolean ignoreRedirect,
                boolean noRetry) {
            for (int i = 0; i < arguments.length; i++) {
                // A plain array need not be released, whichever way the command ends.
                if (arguments[i] instanceof ByteBuf buffer) {
                    arguments[i] = ByteBufUtil.getBytes(buffer);
                    buffer.release();
                }
            }
            Command command = new Command(source.getSlot(), Sharing.EXCLUSIVE, codec, type, arguments);
            sender.accept(List.of(command));
            return new CompletableFutureWrapper<>((CompletableFuture<R>) command.reply());
        }
    }

    /** One master, for commands that name no key. */
    interface Master {
        CompletableFuture<Object> ask(String command, Object... arguments);
    }
}
