package dev.ratelimit.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A real Redis Cluster of three masters, unless told otherwise. While one master is down, the others keep serving. */
public final class RedisCluster implements AutoCloseable {

    private static final int MASTERS = 3;
    private static final int SLOTS = 16_384;

    private final List<RedisProcess> masters;
    private final List<RedisProcess> replicas = new ArrayList<>();
    private final RedisProcess[] owners = new RedisProcess[SLOTS];

    private RedisCluster(List<RedisProcess> masters) {
        this.masters = masters;
    }

    /** Returns once every master serves its third of the slots and knows who serves the rest. */
    public static RedisCluster start() {
        return start(MASTERS);
    }

    /** With one master, it is what a service that hides a Cluster behind one address looks like. */
    public static RedisCluster start(int masters) {
        RedisCluster cluster = new RedisCluster(
                Stream.generate(RedisCluster::startMaster).limit(masters).toList());
        cluster.form();
        return cluster;
    }

    public List<RedisProcess> masters() {
        return masters;
    }

    /** Comma-separated {@code host:port}, as {@code spring.data.redis.cluster.nodes} takes them. */
    public String nodes() {
        return masters.stream().map(RedisProcess::address).collect(joining(","));
    }

    /** The slot of a key. Computed here, so that it works while masters are down. */
    public static int slotOf(String key) {
        int open = key.indexOf('{');
        int close = key.indexOf('}', open + 1);
        String hashed = open >= 0 && close > open + 1 ? key.substring(open + 1, close) : key;
        int crc16 = 0;
        for (byte next : hashed.getBytes(UTF_8)) {
            crc16 ^= (next & 0xff) << 8;
            for (int bit = 0; bit < 8; bit++) {
                crc16 = (crc16 & 0x8000) == 0 ? crc16 << 1 : (crc16 << 1) ^ 0x1021;
            }
        }
        return crc16 & (SLOTS - 1);
    }

    public synchronized RedisProcess masterOf(String key) {
        return owners[slotOf(key)];
    }

    /** Migrates a slot key by key while it is in use, so that clients meet ASK, TRYAGAIN and MOVED. */
    public synchronized void moveSlot(int slot, RedisProcess to) {
        RedisProcess from = owners[slot];
        if (from.equals(to)) {
            return;
        }
        String number = String.valueOf(slot);
        String target = id(to);
        to.command("CLUSTER", "SETSLOT", number, "IMPORTING", id(from));
        from.command("CLUSTER", "SETSLOT", number, "MIGRATING", target);
        List<?> keys;
        do {
            keys = from.list("CLUSTER", "GETKEYSINSLOT", number, "100");
            for (Object key : keys) {
                from.command("MIGRATE", Loopback.HOST, String.valueOf(to.port()), key.toString(), "0", "5000");
            }
        } while (!keys.isEmpty());
        // The new owner first: otherwise the two would redirect clients to each other.
        to.command("CLUSTER", "SETSLOT", number, "NODE", target);
        masters.forEach(master -> master.command("CLUSTER", "SETSLOT", number, "NODE", target));
        owners[slot] = to;
        awaitAgreement();
    }

    /** Returns once the replica is in step and every master knows it, so that it could take over. */
    public RedisProcess addReplica(RedisProcess master) {
        RedisProcess replica = startMaster();
        replicas.add(replica);
        master.command("CONFIG", "SET", "repl-diskless-sync", "no");
        masters.forEach(each -> replica.command("CLUSTER", "MEET", Loopback.HOST, String.valueOf(each.port())));
        Wait.until("the replica knows the cluster", () -> seesWholeCluster(replica));
        replica.command("CLUSTER", "REPLICATE", id(master));
        Wait.until(
                "the replica is in step",
                () -> replica.info("master_link_status").equals("up")
                        && masters.stream()
                                .allMatch(each -> each.text("CLUSTER", "NODES").contains("slave")));
        return replica;
    }

    @Override
    public void close() {
        replicas.forEach(RedisProcess::close);
        masters.forEach(RedisProcess::close);
    }

    private static RedisProcess startMaster() {
        return RedisProcess.start(
                "--cluster-enabled", "yes", "--cluster-node-timeout", "2000", "--cluster-require-full-coverage", "no");
    }

    private void form() {
        for (int i = 0; i < masters.size(); i++) {
            RedisProcess master = masters.get(i);
            int first = SLOTS * i / masters.size();
            int end = SLOTS * (i + 1) / masters.size();
            Arrays.fill(owners, first, end, master);
            Stream<String> slots = IntStream.range(first, end).mapToObj(String::valueOf);
            master.command(
                    Stream.concat(Stream.of("CLUSTER", "ADDSLOTS"), slots).toArray(String[]::new));
            master.command("CLUSTER", "SET-CONFIG-EPOCH", String.valueOf(i + 1));
            for (RedisProcess earlier : masters.subList(0, i)) {
                master.command("CLUSTER", "MEET", Loopback.HOST, String.valueOf(earlier.port()));
            }
        }
        Wait.until("the cluster has formed", () -> masters.stream().allMatch(RedisCluster::seesWholeCluster));
    }

    /** A move that begins before the last one's epoch has spread can leave two masters pointing at each other. */
    private void awaitAgreement() {
        Wait.until(
                "the masters agree",
                () -> masters.stream().map(RedisCluster::view).distinct().count() == 1);
    }

    /** Each node's id, epoch and slots, without the flags and times that differ from viewer to viewer. */
    private static List<String> view(RedisProcess master) {
        return master.text("CLUSTER", "NODES")
                .lines()
                .map(line -> line.replaceFirst("( \\S+){5}", ""))
                .sorted()
                .toList();
    }

    private static boolean seesWholeCluster(RedisProcess master) {
        String info = master.text("CLUSTER", "INFO");
        return info.contains("cluster_state:ok") && info.contains("cluster_slots_ok:" + SLOTS);
    }

    private static String id(RedisProcess master) {
        return master.text("CLUSTER", "MYID");
    }
}
