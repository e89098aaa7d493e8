package dev.ratelimit.testing;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * A TCP relay between two loopback ports that can play a slow or broken network. Requests always reach the server at
 * once; it is the replies that are late or lost.
 */
public final class Relay implements AutoCloseable {

    private static final System.Logger LOG = System.getLogger(Relay.class.getName());
    private static final int BACKLOG = 1024;
    private static final int BUFFER_BYTES = 16_384;

    private volatile int targetPort;
    private final ServerSocket listener;
    private final Set<Link> links = ConcurrentHashMap.newKeySet();
    private final ScheduledExecutorService timer =
            new ScheduledThreadPoolExecutor(1, Relay::daemon, new ThreadPoolExecutor.DiscardPolicy());
    private final AtomicInteger repliesToDrop = new AtomicInteger();
    private volatile long delayNanos;
    private volatile boolean dropReplies;

    private Relay(int targetPort) throws IOException {
        this.targetPort = targetPort;
        listener = new ServerSocket();
        listener.bind(Loopback.address(0), BACKLOG);
    }

    /** Starts relaying to a loopback port, with no faults yet. */
    public static Relay to(int targetPort) {
        try {
            Relay relay = new Relay(targetPort);
            daemon(relay::acceptUntilClosed).start();
            return relay;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public int port() {
        return listener.getLocalPort();
    }

    /** As {@code redis://host:port}. */
    public String url() {
        return "redis://" + Loopback.HOST + ":" + port();
    }

    /** New connections go to this port, as behind a stable address after a failover. Open ones stay where they are. */
    public void retarget(int port) {
        targetPort = port;
    }

    /** Adds this much to every round trip. Pipelined replies wait side by side, as on a long cable. */
    public void delay(Duration delay) {
        delayNanos = delay.toNanos();
    }

    /** While true, the server runs the commands and its replies are thrown away. */
    public void dropReplies(boolean drop) {
        dropReplies = drop;
    }

    /** Throws away only this many replies, on whichever connections they come. Replies sent together count as one. */
    public void dropNextReplies(int count) {
        repliesToDrop.set(count);
    }

    /** Aborts every open connection with a TCP reset. New connections still work. */
    public void resetConnections() {
        // A copy, or a client that reconnects at once could have its new connection reset too.
        List.copyOf(links).forEach(Link::reset);
    }

    @Override
    public void close() {
        quietly(listener::close);
        resetConnections();
        timer.shutdownNow();
    }

    private void acceptUntilClosed() {
        while (!listener.isClosed()) {
            quietly(() -> {
                Link link = new Link(listener.accept());
                links.add(link);
                daemon(link::run).start();
            });
        }
        // One may have been accepted while the relay was closing.
        resetConnections();
    }

    private static Thread daemon(Runnable task) {
        Thread thread = new Thread(task, "relay");
        thread.setDaemon(true);
        return thread;
    }

    /** Broken connections are this class's daily business, not errors. */
    private static void quietly(SocketWork work) {
        try {
            work.run();
        } catch (IOException e) {
            LOG.log(System.Logger.Level.TRACE, "A relayed connection ended", e);
        }
    }

    private interface SocketWork {
        void run() throws IOException;
    }

    private record Delivery(long dueNanos, SocketWork work) {}

    /** One client's connection and its own connection to the server. */
    private final class Link {

        private final Socket client;
        private final Socket server = new Socket();
        private final Queue<Delivery> underway = new ConcurrentLinkedQueue<>();

        Link(Socket client) {
            this.client = client;
        }

        void run() {
            quietly(() -> {
                server.connect(Loopback.address(targetPort));
                server.setTcpNoDelay(true);
                client.setTcpNoDelay(true);
                daemon(this::relayReplies).start();
                client.getInputStream().transferTo(server.getOutputStream());
            });
            close();
        }

        void reset() {
            quietly(() -> client.setSoLinger(true, 0));
            close();
        }

        private void relayReplies() {
            quietly(() -> {
                InputStream replies = server.getInputStream();
                byte[] buffer = new byte[BUFFER_BYTES];
                for (int length = replies.read(buffer); length >= 0; length = replies.read(buffer)) {
                    if (!dropReplies && repliesToDrop.getAndUpdate(left -> Math.max(0, left - 1)) == 0) {
                        byte[] reply = Arrays.copyOf(buffer, length);
                        afterDelay(() -> client.getOutputStream().write(reply));
                    }
                }
            });
            afterDelay(this::close);
        }

        @SuppressWarnings("FutureReturnValueIgnored") // The task handles its own failures.
        private void afterDelay(SocketWork work) {
            long delay = delayNanos;
            // Queued, so that bytes keep their order when the delay is shortened.
            underway.add(new Delivery(System.nanoTime() + delay, work));
            timer.schedule(this::deliverDue, delay, NANOSECONDS);
        }

        private void deliverDue() {
            while (!underway.isEmpty() && System.nanoTime() - underway.element().dueNanos() >= 0) {
                quietly(underway.remove().work());
            }
        }

        private void close() {
            links.remove(this);
            quietly(client::close);
            quietly(server::close);
        }
    }
}
