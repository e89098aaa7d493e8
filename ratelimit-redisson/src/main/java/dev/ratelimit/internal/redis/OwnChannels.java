package dev.ratelimit.internal.redis;

import dev.ratelimit.internal.store.WaitClock;
import dev.ratelimit.internal.support.Causes;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.ImmediateEventExecutor;
import java.util.concurrent.CompletableFuture;
import javax.net.ssl.SSLException;
import org.redisson.client.DefaultNettyHook;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The connections of the starter's own client, from before their handshake. */
final class OwnChannels extends DefaultNettyHook {

    private static final Logger LOG = LoggerFactory.getLogger(OwnChannels.class);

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
