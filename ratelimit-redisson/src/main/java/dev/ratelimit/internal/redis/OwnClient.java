package dev.ratelimit.internal.redis;

import dev.ratelimit.internal.store.WaitClock;
import dev.ratelimit.internal.support.Causes;
import dev.ratelimit.internal.support.Threads;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.netty.util.concurrent.ImmediateEventExecutor;
import java.lang.reflect.Field;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLException;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.client.DefaultNettyHook;
import org.redisson.client.codec.StringCodec;
import org.redisson.config.BaseConfig;
import org.redisson.config.BaseMasterSlaveServersConfig;
import org.redisson.config.Config;
import org.redisson.config.ConstantDelay;
import org.redisson.config.ReadMode;
import org.redisson.config.SslVerificationMode;
import org.redisson.config.SubscriptionMode;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The Redisson client that the starter makes when the application has none: small, and quick to notice a change. */
final class OwnClient {

    private static final Logger LOG = LoggerFactory.getLogger(OwnClient.class);
    // The pool is not used: commands go through ServerConnections.
    private static final int POOLED_CONNECTIONS = 1;
    private static final int NETTY_THREADS = 2;
    private static final int CONNECT_MILLIS = 2000;
    private static final int SCAN_MILLIS = 1000;
    private static final int KEEP_ALIVE_SECONDS = 2;
    private static final Duration RECONNECT_DELAY = Duration.ofMillis(200);

    private OwnClient() {}

    @SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for the loops to end.
    static RedisLink link(RedisTarget target, Duration commandTimeout) {
        WaitClock clock = new WaitClock();
        OwnChannels channels = new OwnChannels(clock);

        EventLoopGroup loops = eventLoops();
        Config config = new Config()
                .setLazyInitialization(true)
                .setCodec(StringCodec.INSTANCE)
                .setEventLoopGroup(loops)
                .setExecutor(Threads.bestEffort("redis-listener", 1, Integer.MAX_VALUE))
                .setTcpKeepAlive(true)
                .setTcpKeepAliveIdle(KEEP_ALIVE_SECONDS)
                .setTcpKeepAliveInterval(KEEP_ALIVE_SECONDS)
                .setTcpKeepAliveCount(3)
                .setNettyHook(channels)
                .setUsername(target.login().username())
                .setPassword(target.login().password());
        RedisTarget.Tls tls = target.tls();
        if (tls != null && !tls.verifyHostname()) {
            config.setSslVerificationMode(SslVerificationMode.CA_ONLY);
        }
        RedisTarget.Certificates certificates = tls == null ? null : tls.certificates();
        if (certificates != null) {
            config.setSslTrustManagerFactory(certificates.trusted())
                    .setSslKeyManagerFactory(certificates.own())
                    .setSslCiphers(certificates.ciphers())
                    .setSslProtocols(certificates.protocols());
        }
        BaseConfig<?> servers = servers(config, target);
        servers.setRetryAttempts(0);
        // Longer than the time between pings: a ping that ran into this timeout would be logged as an error.
        servers.setTimeout((int) commandTimeout.multipliedBy(2).toMillis());
        servers.setConnectTimeout(CONNECT_MILLIS);
        servers.setReconnectionDelay(new ConstantDelay(RECONNECT_DELAY));
        // Pings keep a dead connection from holding up the scans. A single server has none, so TCP's probes will do.
        servers.setPingConnectionInterval(config.isSingleConfig() ? 0 : (int) commandTimeout.toMillis());
        RedissonClient client = Redisson.create(config);
        makeTimerADaemon(client);
        Runnable shutdown = () -> {
            channels.close();
            client.shutdown(0, 2, TimeUnit.SECONDS);

            // A thread may be in the middle of connecting, and Netty logs an error if that finds its loop gone.
            loops.shutdownGracefully(1, 10, TimeUnit.SECONDS);
        };
        return new RedisLink(client, target.toString(), shutdown, commandTimeout, clock);
    }

    /** Daemons, as all of its threads are, so that the limiter never keeps a JVM from ending. */
    @SuppressWarnings("deprecation") // Its successor is not in Netty 4.1, which Boot 3.5 has.
    private static EventLoopGroup eventLoops() {
        ThreadFactory threads = new DefaultThreadFactory("ratelimit-redis", true);
        return new NioEventLoopGroup(NETTY_THREADS, (ThreadFactory) task -> {
            Thread thread = threads.newThread(task);
            // Tomcat warns of a thread that has its class loader and outlives it, even by a moment.
            thread.setContextClassLoader(OwnClient.class.getClassLoader());
            return thread;
        });
    }

    /** Redisson lets every thread be configured but this one. It has not started in a client that has yet to connect. */
    private static void makeTimerADaemon(RedissonClient client) {
        Object timer = RedissonInternals.timerOf(client);
        try {
            Field worker = timer.getClass().getDeclaredField("workerThread");
            worker.setAccessible(true);
            ((Thread) worker.get(timer)).setDaemon(true);
        } catch (ReflectiveOperationException | RuntimeException e) {
            // Under a Netty or Redisson that works otherwise, the application must still start.
        }
    }

    private static BaseConfig<?> servers(Config config, RedisTarget target) {
        String[] addresses = target.addresses();
        return switch (target.topology()) {
            case SINGLE ->
                config.useSingleServer()
                        .setAddress(addresses[0])
                        .setDatabase(target.database())
                        .setConnectionPoolSize(POOLED_CONNECTIONS)
                        .setConnectionMinimumIdleSize(1);
            case SENTINEL -> {
                RedisTarget.Sentinel sentinel = Objects.requireNonNull(target.sentinel());
                yield mastersOnly(config.useSentinelServers()
                        .setMasterName(sentinel.master())
                        .addSentinelAddress(addresses)
                        .setSentinelUsername(sentinel.login().username())
                        .setSentinelPassword(sentinel.login().password())
                        .setCheckSentinelsList(false)
                        .setScanInterval(SCAN_MILLIS)
                        .setDatabase(target.database()));
            }
            // Without full coverage the other masters' keys can still be exact.
            case CLUSTER ->
                mastersOnly(config.useClusterServers()
                        .addNodeAddress(addresses)
                        .setCheckSlotsCoverage(false)
                        .setScanInterval(SCAN_MILLIS));
            case MASTER_REPLICA ->
                mastersOnly(config.useReplicatedServers()
                        .addNodeAddress(addresses)
                        .setScanInterval(SCAN_MILLIS)
                        .setDatabase(target.database()));
        };
    }

    private static BaseConfig<?> mastersOnly(BaseMasterSlaveServersConfig<?> servers) {
        servers.setReadMode(ReadMode.MASTER);
        servers.setSubscriptionMode(SubscriptionMode.MASTER);
        servers.setMasterConnectionPoolSize(POOLED_CONNECTIONS);
        servers.setMasterConnectionMinimumIdleSize(1);
        return servers;
    }

    /** The connections of the starter's own client, from before their handshake. */
    private static final class OwnChannels extends DefaultNettyHook {

        private final ChannelGroup open = new DefaultChannelGroup(ImmediateEventExecutor.INSTANCE, true);

        private final WaitClock clock;
        private volatile boolean everAnswered;

        OwnChannels(WaitClock clock) {
            this.clock = clock;
        }

        @Override
        public void afterChannelInitialization(Channel channel) {
            if (!everAnswered) {
                runClockUntilFirstReply(channel);
            }
            open.add(channel);
            ChannelHandlerContext tls = channel.pipeline().context(SslHandler.class);
            if (tls != null) {
                channel.pipeline().addAfter(tls.name(), null, new TlsLogFilter());
            }
        }

        /** Closes later ones too. Redisson's shutdown waits for a handshake to end, and can then leave its socket open. */
        @SuppressWarnings("FutureReturnValueIgnored") // The shutdown that follows runs these closes first.
        void close() {
            open.close();
        }

        /** Lets start-up tell a silent server from a cold JVM. */
        private void runClockUntilFirstReply(Channel channel) {
            CompletableFuture<Void> answered = new CompletableFuture<>();
            channel.closeFuture().addListener(closed -> answered.complete(null));
            channel.pipeline().addFirst(new ChannelInboundHandlerAdapter() {
                @Override
                public void channelRead(ChannelHandlerContext context, Object bytes) {
                    everAnswered = true;
                    answered.complete(null);
                    context.fireChannelRead(bytes);
                }
            });
            clock.runUntil(answered, channel.eventLoop());
        }

        /** The breaker reports a failing TLS handshake once. Redisson would log a stack trace for each attempt as well. */
        private static final class TlsLogFilter extends ChannelInboundHandlerAdapter {
            @Override
            public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
                if (Causes.find(failure, SSLException.class).isPresent()) {
                    LOG.debug("TLS to Redis failed", failure);
                } else {
                    context.fireExceptionCaught(failure);
                }
            }
        }
    }
}
