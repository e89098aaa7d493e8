package dev.ratelimit.benchmarks;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Runs the named scenarios, or all, each in a JVM of its own so that one's profile does not shape the next. */
public final class Benchmarks {

    private static final Map<String, Scenario> SCENARIOS = new LinkedHashMap<>();

    static {
        SCENARIOS.put("one-rule", Throughput::oneRule);
        SCENARIOS.put("three-rules", Throughput::threeRules);
        SCENARIOS.put("paid-api", Throughput::paidApi);
        SCENARIOS.put("cluster", Throughput::cluster);
        SCENARIOS.put("postgres", OnPostgres::compare);
        SCENARIOS.put("postgres-steady", OnPostgres::steadyLoad);
        SCENARIOS.put("hot-key", Latency::hotKey);
        SCENARIOS.put("overshoot", Overshoot::compare);
        SCENARIOS.put("fixed-rate", FixedRate::run);
        SCENARIOS.put("one-thread", Latency::oneThread);
        SCENARIOS.put("flood", Throughput::flood);
        SCENARIOS.put("memory", MemoryBenchmark::compare);
        SCENARIOS.put("http", Http::compare);
        SCENARIOS.put("webflux", Reactive::endpoint);
        SCENARIOS.put("gateway", Reactive::gateway);
        SCENARIOS.put("reporting", Http::reporting);
        SCENARIOS.put("overload", Overloads::rivals);
        SCENARIOS.put("overload-servers", Overloads::servers);
        SCENARIOS.put("overload-idle", Overloads::idle);
        SCENARIOS.put("overload-drift", Overloads::drift);
        SCENARIOS.put("many-rules", ManyRules::compare);
        SCENARIOS.put("replay", LogReplay::run);
        SCENARIOS.put("population", Population::liveClients);
        SCENARIOS.put("outage", Outage::frozen);
        SCENARIOS.put("key-flood", Population::keyFlood);
        SCENARIOS.put("soak", Soak::run);
        SCENARIOS.put("live-writes", LiveWrites::compare);
    }

    private interface Scenario {
        void run() throws Exception;
    }

    private Benchmarks() {}

    public static void main(String[] args) throws Exception {
        String own = System.getProperty("scenario");
        if (own != null) {
            Objects.requireNonNull(SCENARIOS.get(own)).run();
            System.exit(0);
        }
        Collection<String> names = args.length == 0 ? SCENARIOS.keySet() : List.of(args);
        if (!SCENARIOS.keySet().containsAll(names)) {
            System.err.println("Choose from: " + String.join(" ", SCENARIOS.keySet()));
            System.exit(2);
        }
        for (String name : names) {
            System.out.println(name);
            String heap = name.equals("key-flood") ? "-Xmx256m" : "-Xmx1g";
            if (java(heap, "-Dscenario=" + name, Benchmarks.class.getName())
                            .inheritIO()
                            .start()
                            .waitFor()
                    != 0) {
                System.exit(1);
            }
        }
    }

    /** Another JVM on this one's class path. */
    static ProcessBuilder java(String... arguments) {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-cp",
                System.getProperty("java.class.path")));
        command.addAll(List.of(arguments));
        return new ProcessBuilder(command);
    }
}
