package dev.ratelimit.testing;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;

/** The one address that these helpers use, and free ports on it. */
final class Loopback {

    static final String HOST = "127.0.0.1";

    private static final int CLUSTER_BUS_OFFSET = 10_000;
    private static final Set<Integer> RESERVED = ConcurrentHashMap.newKeySet();

    private Loopback() {}

    @SuppressWarnings("AddressSelection") // A literal address; nothing is resolved.
    static InetSocketAddress address(int port) {
        return new InetSocketAddress(HOST, port);
    }

    /** Picks below the ephemeral range, so that no outgoing connection takes the port while its server is down. */
    static int reservePort() {
        for (int attempt = 0; attempt < 100; attempt++) {
            int port = ThreadLocalRandom.current().nextInt(12_000, 22_000);
            if (RESERVED.add(port) && isFree(port) && isFree(port + CLUSTER_BUS_OFFSET)) {
                return port;
            }
        }
        throw new IllegalStateException("Found no free port on " + HOST);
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
