package dev.ratelimit.autoconfigure;

import dev.ratelimit.internal.support.Causes;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.ssl.SslHandler;
import javax.net.ssl.SSLException;
import org.redisson.client.DefaultNettyHook;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The breaker reports a failing TLS handshake once. Redisson would log a stack trace for each attempt as well. */
final class QuietHandshakes extends DefaultNettyHook {

    private static final Logger LOG = LoggerFactory.getLogger(QuietHandshakes.class);

    @Override
    public void afterChannelInitialization(Channel channel) {
        ChannelHandlerContext tls = channel.pipeline().context(SslHandler.class);
        if (tls != null) {
            channel.pipeline().addAfter(tls.name(), null, new Muffler());
        }
    }

    private static final class Muffler extends ChannelInboundHandlerAdapter {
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
