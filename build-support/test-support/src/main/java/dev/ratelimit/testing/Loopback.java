package dev.ratelimit.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** The one address that these helpers use, and free ports on it. */
final class Loopback {

    static final String HOST = "127.0.0.1";

    private static final int CLUSTER_BUS_OFFSET = 10_000;
    private static final Set<Integer> RESERVED = ConcurrentHashMap.newKeySet();

    private static @Nullable FileChannel locks;

    private Loopback() {}

    @SuppressWarnings("AddressSelection") // A literal address; nothing is resolved.
    static InetSocketAddress address(int port) {
        return new InetSocketAddress(HOST, port);
    }

    /** Picks below the ephemeral range, so that no outgoing connection takes the port while its server is down. */
    static int reservePort() {
        for (int attempt = 0; attempt < 100; attempt++) {
            int port = ThreadLocalRandom.current().nextInt(12_000, 22_000);
            if (RESERVED.add(port) && isOursAlone(port) && isFree(port) && isFree(port + CLUSTER_BUS_OFFSET)) {
                return port;
            }
        }
        throw new IllegalStateException("Found no free port on " + HOST);
    }

    /** Tests run in several JVMs. A lock on one byte of a shared file keeps the others off this port until ours ends. */
    private static synchronized boolean isOursAlone(int port) {
        try {
            if (locks == null) {
                locks = FileChannel.open(
                        Path.of(
                                System.getProperty("java.io.tmpdir"),
                                "ratelimit-test-ports-" + System.getProperty("user.name")),
                        StandardOpenOption.CREATE,
                        StandardOpenOption.WRITE);
            }
            return locks.tryLock(port, 1, false) != null;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static boolean isFree(int port) {
        try (ServerSocket socket = new ServerSocket()) {
            socket.bind(address(port));
            return true;
        } catch (IOException taken) {
            return false;
        }
    }
}
