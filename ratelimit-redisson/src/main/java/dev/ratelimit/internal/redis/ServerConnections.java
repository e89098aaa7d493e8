package dev.ratelimit.internal.redis;

import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.WaitClock;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.handler.timeout.IdleStateEvent;
import io.netty.handler.timeout.IdleStateHandler;
import io.netty.util.AttributeKey;
import io.netty.util.concurrent.ImmediateEventExecutor;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The starter's own connections to one server, opened when they are needed. A connection that misses a reply is closed,
 * since it would give every later reply to the wrong command. One that closes fails its commands at once.
 */
@SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for a connection to close.
final class ServerConnections {

    // Longer than an idle instance waits between its calls, each of which would otherwise log in anew.
    private static final Duration KEPT_IDLE = Duration.ofSeconds(35);
    private static final Duration BETWEEN_PINGS = Duration.ofSeconds(15);
    private static final Duration BETWEEN_MOVES = Duration.ofMillis(250);
    private static final int TRIES_WHILE_STALLED = (int) StoreDeadline.LONGEST_STALL.toSeconds();
    private static final AttributeKey<Boolean> TIMED_OUT = AttributeKey.valueOf(ServerConnections.class, "timedOut");

    private final Supplier<CompletableFuture<Channel>> connector;
    private final Function<CompletableFuture<String>, Object> ping;
    private final Duration commandTimeout;
    private final WaitClock clock;
    private final ScheduledExecutorService loops;
    private final ChannelGroup open = new DefaultChannelGroup(ImmediateEventExecutor.INSTANCE, true);
    private final Deque<Channel> idle = new ConcurrentLinkedDeque<>();
    private @Nullable CompletableFuture<Channel> pipeline;
    private final Runnable onLostPipeline;
    private long movedOnAt = System.nanoTime() - BETWEEN_MOVES.toNanos();
    private final AtomicInteger opening = new AtomicInteger();
    private CompletableFuture<Void> silence = CompletableFuture.completedFuture(null);

    /** How a command uses a connection. */
    enum Sharing {
        /** Behind other commands on the server's one pipeline. For callers that can tell their reply from another's. */
        PIPELINED,
        /** With a connection to itself until the reply. There are as many of these as threads that wait for one. */
        EXCLUSIVE
    }

    ServerConnections(
            Supplier<CompletableFuture<Channel>> connector,
            Function<CompletableFuture<String>, Object> ping,
            Duration commandTimeout,
            WaitClock clock,
            ScheduledExecutorService loops,
            Runnable onLostPipeline) {
        this.loops = loops;
        this.onLostPipeline = onLostPipeline;
        this.clock = clock;
        this.connector = connector;
        this.ping = ping;
        this.commandTimeout = commandTimeout;
    }

    /** Writes the commands back to back, once. The last of them completes {@code reply}. */
    <T> CompletableFuture<T> send(Sharing sharing, List<?> commands, CompletableFuture<T> reply) {
        return connection(sharing, TRIES_WHILE_STALLED)
                .exceptionally(ServerConnections::unsent)
                .thenCompose(channel -> {
                    Executor onItsThread = channel.eventLoop().inEventLoop() ? Runnable::run : channel.eventLoop();
                    return CompletableFuture.completedFuture(channel)
                            .thenComposeAsync(same -> write(channel, sharing, commands, reply), onItsThread);
                });
    }

    /** The next pipelined command opens a new one. */
    synchronized void closePipeline() {
        if (pipeline != null) {
            pipeline.thenAccept(channel -> channel.eventLoop().execute(() -> abort(channel)));
            pipeline = null;
        }
    }

    /** Also closes those that are still being opened. */
    void close() {
        open.close();
    }

    /** Nothing has been sent yet, so a wait that ran out while this JVM was stalled can safely begin again. */
    private CompletableFuture<Channel> connection(Sharing sharing, int tries) {
        CompletableFuture<Channel> connection = sharing == Sharing.PIPELINED ? pipeline() : exclusive();
        if (connection.isDone()) {
            return connection;
        }
        long asked = clock.now();
        return connection
                .copy()
                .orTimeout(commandTimeout.toNanos(), TimeUnit.NANOSECONDS)
                .exceptionallyCompose(failure -> {
                    boolean stalled = failure instanceof TimeoutException && stalledSince(asked);
                    return stalled && tries > 1
                            ? connection(sharing, tries - 1)
                            : CompletableFuture.failedFuture(failure);
                });
    }

    private <T> CompletableFuture<T> write(
            Channel channel, Sharing sharing, List<?> commands, CompletableFuture<T> reply) {
        if (!channel.isActive()) {
            return CompletableFuture.failedFuture(
                    RedisErrors.explain(new ClosedChannelException()).asUnapplied());
        }
        ChannelFutureListener lost = closed -> reply.completeExceptionally(
                channel.hasAttr(TIMED_OUT) ? new TimeoutException() : new ClosedChannelException());
        abortIfUnanswered(channel, reply, clock.now(), TRIES_WHILE_STALLED);
        channel.closeFuture().addListener(lost);
        Cork cork = commands.size() > 1 ? channel.pipeline().get(Cork.class) : null;
        for (int i = 0; i < commands.size(); i++) {
            if (cork != null) {
                cork.closed = i < commands.size() - 1;
            }
            channel.writeAndFlush(commands.get(i)).addListener(ChannelFutureListener.CLOSE_ON_FAILURE);
        }
        clock.runUntil(reply, channel.eventLoop());
        return reply.whenComplete((answer, failure) -> {
            if (opening.get() > 0) {
                timeSilenceAnew();
            }
            channel.closeFuture().removeListener(lost);
            if (sharing == Sharing.EXCLUSIVE && channel.isActive()) {
                idle.push(channel);
            }
            if (failure != null && RedisErrors.isReadOnly(failure)) {
                moveOn();
            }
        });
    }

    /** A master that is demoted keeps its connections. Behind one stable address, only new ones reach its successor. */
    private synchronized void moveOn() {
        if (System.nanoTime() - movedOnAt < BETWEEN_MOVES.toNanos()) {
            return;
        }
        movedOnAt = System.nanoTime();
        for (Channel channel = idle.poll(); channel != null; channel = idle.poll()) {
            channel.close();
        }
        if (pipeline != null) {
            // Later, so that the commands on it are told that they charged nothing.
            pipeline.thenAccept(
                    old -> old.eventLoop().schedule(() -> abort(old), commandTimeout.toNanos(), TimeUnit.NANOSECONDS));
            pipeline = null;
        }
    }

    private static Channel unsent(Throwable failure) {
        throw RedisErrors.explain(failure).asUnapplied();
    }

    /** On the connection's own thread, which reads the replies that have arrived before it runs its timers. */
    private void abortIfUnanswered(Channel channel, CompletableFuture<?> reply, long sent, int tries) {
        Runnable onTimeout = () -> {
            if (stalledSince(sent) && tries > 1) {
                abortIfUnanswered(channel, reply, sent, tries - 1);
            } else {
                channel.attr(TIMED_OUT).set(true);
                abort(channel);
            }
        };
        Future<?> timer = channel.eventLoop().schedule(onTimeout, commandTimeout.toNanos(), TimeUnit.NANOSECONDS);
        reply.whenComplete((answer, failure) -> timer.cancel(false));
    }

    /** Whether a wait that ran out was mostly this JVM's doing: the server was seen to owe a reply for little of it. */
    private boolean stalledSince(long onClock) {
        return clock.now() - onClock < commandTimeout.toNanos() / 2;
    }

    /** Opens it, unless it is open or being opened. */
    synchronized CompletableFuture<Channel> pipeline() {
        if (pipeline == null
                || pipeline.isCompletedExceptionally()
                || (pipeline.isDone() && !pipeline.join().isActive())) {
            pipeline = connect().thenApply(this::pingWhenIdle);
        }
        return pipeline;
    }

    private CompletableFuture<Channel> exclusive() {
        for (Channel channel = idle.poll(); channel != null; channel = idle.poll()) {
            if (channel.isActive()) {
                return CompletableFuture.completedFuture(channel);
            }
        }
        return connect().thenApply(this::closeWhenIdle);
    }

    /** Keeps Redis, or a proxy before it, from closing the connection as idle. */
    private Channel pingWhenIdle(Channel channel) {
        channel.closeFuture().addListener(closed -> onLostPipeline.run());
        channel.pipeline().addLast(new IdleStateHandler(0, BETWEEN_PINGS.toMillis(), 0, TimeUnit.MILLISECONDS) {
            @Override
            protected void channelIdle(ChannelHandlerContext context, IdleStateEvent event) {
                CompletableFuture<String> pong = new CompletableFuture<>();
                ServerConnections.this.write(channel, Sharing.PIPELINED, List.of(ping.apply(pong)), pong);
            }
        });
        return channel;
    }

    private Channel closeWhenIdle(Channel channel) {
        channel.closeFuture().addListener(closed -> idle.remove(channel));
        long millis = commandTimeout.plus(KEPT_IDLE).toMillis();
        channel.pipeline().addLast(new IdleStateHandler(0, millis, 0, TimeUnit.MILLISECONDS) {
            @Override
            protected void channelIdle(ChannelHandlerContext context, IdleStateEvent event) {
                idle.remove(channel);
                channel.close();
            }
        });
        return channel;
    }

    private CompletableFuture<Channel> connect() {
        CompletableFuture<Channel> connection = connector.get();
        if (opening.incrementAndGet() == 1) {
            timeSilenceAnew();
        }
        return connection
                .whenComplete((channel, failure) -> {
                    opening.decrementAndGet();
                    timeSilenceAnew();
                })
                .thenApply(channel -> {
                    open.add(channel);
                    channel.pipeline().addFirst(new Cork());
                    return channel;
                });
    }

    /** Opening many connections is mostly this JVM's work, so it counts only while nothing is heard from the server. */
    private synchronized void timeSilenceAnew() {
        silence.complete(null);
        if (opening.get() > 0) {
            silence = new CompletableFuture<>();
            clock.runUntil(silence, loops);
        }
    }

    /** Closes the socket itself: TLS would first wait to say goodbye to a server that may not be listening. */
    private static void abort(Channel channel) {
        ChannelHandlerContext nearestTheSocket = channel.pipeline().firstContext();
        if (nearestTheSocket != null) {
            nearestTheSocket.close();
        }
    }

    /** Redisson flushes after every command, which is a system call here and another in Redis. */
    private static final class Cork extends ChannelOutboundHandlerAdapter {

        boolean closed;

        @Override
        public void flush(ChannelHandlerContext context) {
            if (!closed) {
                context.flush();
            }
        }
    }
}
