package dev.ratelimit.testing;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.stream.Stream;

/** A real master, its replica and two sentinels, which promote the replica a few seconds after the master is lost. */
public final class RedisSentinel implements AutoCloseable {

    private static final String MASTER_NAME = "main";

    private final RedisProcess master = startServer();
    private final RedisProcess replica = startServer();
    // Redisson refuses to start with fewer than two.
    private final List<RedisProcess> sentinels =
            List.of(RedisProcess.start("--sentinel"), RedisProcess.start("--sentinel"));

    private RedisSentinel() {}

    /** Returns once the replica is in step and a failover could succeed. */
    public static RedisSentinel start() {
        RedisSentinel group = new RedisSentinel();
        group.form();
        return group;
    }

    public String masterName() {
        return MASTER_NAME;
    }

    /** The sentinels as comma-separated {@code host:port}, as {@code spring.data.redis.sentinel.nodes} takes them. */
    public String nodes() {
        return sentinels.stream().map(RedisProcess::address).collect(joining(","));
    }

    public List<RedisProcess> sentinels() {
        return sentinels;
    }

    /** The server that started as the master, also after a failover. */
    public RedisProcess master() {
        return master;
    }

    /** The server that started as the replica, also after a failover. */
    public RedisProcess replica() {
        return replica;
    }

    /** Waits until every sentinel names {@link #replica()} as the master. */
    public void awaitFailover() {
        List<String> promoted = List.of(Loopback.HOST, String.valueOf(replica.port()));
        Wait.until(
                "the replica is promoted",
                () -> sentinels.stream()
                        .map(sentinel -> sentinel.list("SENTINEL", "GET-MASTER-ADDR-BY-NAME", MASTER_NAME))
                        .allMatch(promoted::equals));
    }

    @Override
    public void close() {
        Stream.concat(sentinels.stream(), Stream.of(replica, master)).forEach(RedisProcess::close);
    }

    private static RedisProcess startServer() {
        return RedisProcess.start("--repl-diskless-sync", "no");
    }

    private void form() {
        String port = String.valueOf(master.port());
        replica.command("REPLICAOF", Loopback.HOST, port);
        Wait.until(
                "the replica is in step",
                () -> replica.info("master_link_status").equals("up"));
        for (RedisProcess sentinel : sentinels) {
            sentinel.command("SENTINEL", "MONITOR", MASTER_NAME, Loopback.HOST, port, "1");
            sentinel.command("SENTINEL", "SET", MASTER_NAME, "failover-timeout", "3000");
        }
        // Only one is quick to suspect the master: two candidates at once would split the vote.
        sentinels.get(0).command("SENTINEL", "SET", MASTER_NAME, "down-after-milliseconds", "1000");
        Wait.until("the sentinels know everyone", () -> sentinels.stream().allMatch(RedisSentinel::knowsEveryone));
    }

    private static boolean knowsEveryone(RedisProcess sentinel) {
        return sentinel.text("SENTINEL", "REPLICAS", MASTER_NAME).contains("master-link-status, ok")
                && sentinel.text("SENTINEL", "SENTINELS", MASTER_NAME).contains("flags, sentinel, ");
    }
}
