package dev.ratelimit.internal.redis;

import dev.ratelimit.internal.store.WaitClock;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.util.concurrent.CompletableFuture;
import org.redisson.client.NettyHook;

/** Runs the clock while the client's first connections hear nothing, so that start-up can tell silence from a cold JVM. */
final class FirstReplies implements NettyHook {

    private final WaitClock clock;
    private final NettyHook next;
    private volatile boolean everHeard;

    FirstReplies(WaitClock clock, NettyHook next) {
        this.clock = clock;
        this.next = next;
    }

    @Override
    public void afterBoostrapInitialization(Bootstrap bootstrap) {
        next.afterBoostrapInitialization(bootstrap);
    }

    @Override
    public void afterChannelInitialization(Channel channel) {
        if (!everHeard) {
            runClockUntilHeard(channel);
        }
        next.afterChannelInitialization(channel);
    }

    private void runClockUntilHeard(Channel channel) {
        CompletableFuture<Void> heard = new CompletableFuture<>();
        channel.closeFuture().addListener(closed -> heard.complete(null));
        channel.pipeline().addFirst(new ChannelInboundHandlerAdapter() {
            @Override
            public void channelRead(ChannelHandlerContext context, Object bytes) {
                everHeard = true;
                heard.complete(null);
                context.fireChannelRead(bytes);
            }
        });
        clock.runUntil(heard, channel.eventLoop());
    }
}
