package dev.ratelimit.benchmarks;

import dev.ratelimit.testing.ServerJvm;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Overload protection beside its rivals, on a server that can do about 200 requests a second. The variable {@code ONLY}
 * is a regular expression that picks runs by their names, such as {@code ratelimit pool tomcat platform 3x}.
 */
final class Overloads implements AutoCloseable {

    private static final double CAPACITY = 200;
    private static final double LEAD = 2;
    private static final String OURS = "ratelimit";
    private static final String WORK = "/work .*";
    private static final String PAID = "/work paid.*";
    private static final List<String> RIVALS = List.of("fixed", "vegas", "gradient2", "sentinel", "none");

    /** Twice what each can work on at once, and all of the threads but one. None does better. */
    private static final Map<String, Integer> FIXED = Map.of(
            "pool", 20, "cpu", 2 * Runtime.getRuntime().availableProcessors(), "threads", OverloadedServer.THREADS - 1);

    private static final Map<String, SortedMap<Double, double[]>> PLOTTED = new LinkedHashMap<>();

    private final String protection;
    private final ServerJvm jvm;
    private final int port;
    private final boolean ours;
    private final String bottleneck;
    private boolean warm;

    private record Part(String name, Consumer<Overloads> run) {}

    private Overloads(String protection, String bottleneck, String server, boolean virtual) {
        this.protection = protection;
        this.bottleneck = bottleneck;
        ours = protection.equals(OURS);
        List<String> properties = new ArrayList<>(List.of(
                "server.port=0",
                "server.address=127.0.0.1",
                "server.shutdown=immediate",
                "bottleneck=" + bottleneck,
                "spring.threads.virtual.enabled=" + virtual,
                "ratelimit.enabled=" + ours,
                "ratelimit.client.key=header:X-API-Key",
                "ratelimit.client.members.paid=" + ids("paid", 20),
                "ratelimit.client.members.free=" + ids("free", 200) + ",heavy0",
                "ratelimit.overload.enabled=true",
                "ratelimit.overload.critical=/checkout",
                "ratelimit.overload.exclude=/health,/set"));
        if (!ours && !protection.equals("none")) {
            properties.add("rival=" + (protection.equals("fixed") ? FIXED.get(bottleneck) : protection));
        }
        if (server.equals("jetty")) {
            properties.add("spring.autoconfigure.exclude="
                    + "org.springframework.boot.tomcat.autoconfigure.servlet.TomcatServletWebServerAutoConfiguration");
        }
        if (bottleneck.equals("threads")) {
            // Two of Jetty's accept and select.
            properties.add("server.tomcat.threads.max=" + OverloadedServer.THREADS);
            properties.add("server.jetty.threads.max=" + (OverloadedServer.THREADS + 2));
        }
        jvm = new ServerJvm(Stream.concat(
                        Stream.of(
                                "-Xmx512m", "-Dcsp.sentinel.log.output.type=console", OverloadedServer.class.getName()),
                        properties.stream().map(property -> "--" + property))
                .toArray(String[]::new));
        port = URI.create(jvm.url()).getPort();
    }

    /** A pool of 10 connections that take 50 ms each, on Tomcat's 200 threads. */
    static void rivals() throws IOException {
        List<Part> parts = List.of(
                new Part("healthy", Overloads::healthy),
                new Part("slower", Overloads::slower),
                new Part("2x", it -> it.flood(2)),
                new Part("3x", it -> it.flood(3)),
                new Part("heavy", it -> it.heavy("/work", 3 * CAPACITY)),
                new Part("quarter", Overloads::quarter),
                new Part("10x", it -> it.flood(10)));
        List<Part> all = new ArrayList<>(parts);
        all.add(new Part("costly", it -> it.heavy("/report", CAPACITY / 10)));
        all.add(new Part("retries", Overloads::retries));
        run(OURS, "pool", "tomcat", false, all);
        RIVALS.forEach(rival -> run(rival, "pool", "tomcat", false, parts));
        Path plot =
                Files.writeString(Path.of("build-support/benchmarks/target/overload.svg"), GoodputPlot.svg(PLOTTED));
        System.out.println(" The plot is in " + plot);
    }

    static void servers() {
        List<Part> flood = List.of(new Part("3x", it -> it.flood(3)));
        for (String bottleneck : List.of("pool", "cpu", "threads")) {
            if (!bottleneck.equals("pool")) {
                run("fixed", bottleneck, "tomcat", false, flood);
            }
            for (String server : List.of("tomcat", "jetty")) {
                if (!bottleneck.equals("pool") || server.equals("jetty")) {
                    run(OURS, bottleneck, server, false, flood);
                }
                if (!bottleneck.equals("threads") && Runtime.version().feature() >= 21) {
                    run(OURS, bottleneck, server, true, flood);
                }
            }
        }
    }

    static void drift() {
        run(OURS, "pool", "tomcat", false, List.of(new Part("drift", Overloads::tenMinutes)));
    }

    static void idle() throws IOException {
        double[] medians = Http.race(
                Http.SERVLET,
                new Http.Setup("without it"),
                new Http.Setup("with it", "ratelimit.overload.enabled=true"));
        Report.atLeast("percent kept with overload protection", 100 * medians[1] / medians[0], 98);
    }

    @Override
    public void close() {
        jvm.close();
    }

    private static void run(String protection, String bottleneck, String server, boolean virtual, List<Part> parts) {
        String name = String.join(" ", protection, bottleneck, server, virtual ? "virtual" : "platform");
        String only = ".*(" + System.getenv().getOrDefault("ONLY", "") + ").*";
        List<Part> chosen = parts.stream()
                .filter(part -> (name + " " + part.name).matches(only))
                .toList();
        if (!chosen.isEmpty()) {
            try (Overloads it = new Overloads(protection, bottleneck, server, virtual)) {
                for (Part part : chosen) {
                    System.out.println(" " + name + " " + part.name);
                    part.run.accept(it);
                }
                it.jvm
                        .output()
                        .lines()
                        .filter(line -> line.startsWith("WARN Monitor"))
                        .forEach(System.out::println);
            }
        }
    }

    /** It begins on a server that has served nothing, and pauses it twice as a collector would. */
    private void healthy() {
        warm = true;
        OpenLoad load = new OpenLoad(port)
                .flow("/work", "free", 200, 0.7 * CAPACITY, 0, 12)
                .flow("/cached", "free", 200, 100, 0, 12)
                .flow("/remote", "free", 200, 30, 0, 12)
                .flow("/slow", "free", 200, 10, 0, 12)
                .flow("/stream", "free", 200, 10, 0, 12)
                .at(6, () -> jvm.pause(Duration.ofMillis(300)))
                .burst("/work", "free1", 80, 7.5)
                .burst("/remote", "free2", 500, 9.5)
                .at(11, () -> jvm.pause(Duration.ofMillis(300)))
                .run();
        atMost("shed", load.of(".*", 0, 12).shed(), 0);
        figure("percent served", load.of(".*", 0, 12).percentServed());
    }

    private void slower() {
        OpenLoad load = begin().flow("/work", "free", 200, 0.7 * CAPACITY, 0, 14)
                .at(LEAD, () -> set(1000, 4))
                .run();
        atLeast("percent served", load.of(WORK, LEAD, 14).percentServed(), 97);
        atMost("shed after 10 s", load.of(WORK, LEAD + 10, 14).shed(), 0);
    }

    /** Paid callers need half of the capacity throughout, and free ones flood for 8 s. */
    private void flood(int times) {
        double end = LEAD + 8;
        double last = ours ? end + 4 : end;
        OpenLoad load = begin().flow("/work", "paid", 20, 0.5 * CAPACITY, 0, last)
                .flow("/work", "free", 200, 0.2 * CAPACITY, 0, last)
                .flow("/work", "free", 200, (times - 0.7) * CAPACITY, LEAD, end)
                .flow("/cached", "free", 200, 20, 0, end)
                .flow("/health", "probe", 1, 5, 0, end)
                .run();
        figure("served a second, from 3 s on", load.of(WORK, LEAD + 3, end).goodput());
        SortedMap<Double, double[]> plotted = PLOTTED.computeIfAbsent(protection, first -> new TreeMap<>());
        plotted.putIfAbsent(0.7, point(load, 0, LEAD));
        plotted.put((double) times, point(load, LEAD + 3, end));
        double healthy = load.of(WORK, 0, LEAD).p99Millis();
        figure(
                "p99 of the served, from 3 s on, ms",
                load.of(WORK, LEAD + 3, end).p99Millis());
        atMost("times the healthy p99", load.of(WORK, LEAD + 3, end).p99Millis() / healthy, 4);
        atLeast(
                "percent of paid served, first 5 s",
                load.of(PAID, LEAD, LEAD + 5).percentServed(),
                95);
        atLeast(
                "percent of paid served, after 5 s",
                load.of(PAID, LEAD + 5, end).percentServed(),
                99.5);
        if (bottleneck.equals("pool")) {
            atLeast(
                    "percent of another route served",
                    load.of("/cached .*", LEAD, end).percentServed(),
                    99);
        }
        atMost("slowest probe, ms", load.of("/health .*", LEAD, end).slowestMillis(), 1000);
        if (ours) {
            atMost("shed from 3 s after the end", load.of(WORK, end + 3, last).shed(), 0);
        }
    }

    private static double[] point(OpenLoad load, double from, double to) {
        return new double[] {
            load.of(WORK, from, to).goodput(), load.of(PAID, from, to).percentServed()
        };
    }

    private void heavy(String path, double perSecond) {
        double end = LEAD + 6;
        OpenLoad load = begin().flow("/work", "free", 99, 0.5 * CAPACITY, 0, end)
                .flow("/checkout", "heavy", 1, 10, 0, end)
                .flow(path, "heavy", 1, 2, 0, LEAD)
                .flow(path, "heavy", 1, perSecond, LEAD, end)
                .run();
        atLeast(
                "percent of the others served",
                load.of("/work free.*", LEAD, end).percentServed(),
                99);
        atLeast(
                "percent of the critical path served",
                load.of("/checkout .*", LEAD, end).percentServed(),
                99);
    }

    /** The pool goes from 10 to 5 connections that take twice as long, which leaves 50 requests a second. */
    private void quarter() {
        double end = LEAD + 8;
        OpenLoad load = begin().flow("/work", "paid", 20, CAPACITY / 8, 0, end)
                .flow("/work", "free", 200, 0.575 * CAPACITY, 0, end)
                .at(LEAD, () -> set(5, 2))
                .run();
        atLeast("percent of what is left", 100 * load.of(WORK, LEAD, end).goodput() / (CAPACITY / 4), 85);
        atLeast("percent of paid served", load.of(PAID, LEAD, end).percentServed(), 97);
    }

    private void retries() {
        double end = LEAD + 10;
        OpenLoad load = begin().retrying()
                .flow("/work", "paid", 20, 0.5 * CAPACITY, 0, end + 9)
                .flow("/work", "free", 200, 2.5 * CAPACITY, LEAD, end)
                .run();
        figure("served a second, from 3 s on", load.of(WORK, LEAD + 3, end).goodput());
        atLeast("percent of paid served", load.of(PAID, LEAD, end + 9).percentServed(), 99.5);
        atMost(
                "shed from 3 s after the last retry",
                load.of(WORK, end + 8, end + 9).shed(),
                0);
    }

    private void tenMinutes() {
        OpenLoad load = begin().flow("/work", "paid", 20, 0.5 * CAPACITY, 0, 610)
                .flow("/work", "free", 200, 0.2 * CAPACITY, 0, 610)
                .flow("/work", "free", 200, 2.3 * CAPACITY, LEAD, 602)
                .run();
        for (int minute : new int[] {1, 5, 10}) {
            OpenLoad.Replies replies = load.of(WORK, minute * 60 - 50, minute * 60);
            atLeast("served a second in minute " + minute, replies.goodput(), 0.9 * CAPACITY);
            figure("p99 in minute " + minute + ", ms", replies.p99Millis());
        }
        atLeast("percent of paid served", load.of(PAID, LEAD, 602).percentServed(), 99.5);
        atMost("shed from 3 s after the end", load.of(WORK, 605, 610).shed(), 0);
    }

    /** Waits for the backlog of the part before, and lets the protection see a healthy server again. */
    private OpenLoad begin() {
        set(1000, 1);
        new OpenLoad(port)
                .flow("/work", "free", 200, 0.5 * CAPACITY, warm ? 0 : 4, warm ? 1 : 6)
                .flow("/cached", "free", 200, 500, 0, warm ? 0 : 4)
                .run();
        if (!warm && bottleneck.equals("cpu")) {
            // The compiler would take the processors while refusals are new to it.
            new OpenLoad(port)
                    .flow("/work", "free", 200, 5 * CAPACITY, 0, 4)
                    .flow("/work", "free", 200, 0.2 * CAPACITY, 4, 7)
                    .run();
        }
        warm = true;
        set(10, 1);
        return new OpenLoad(port);
    }

    private void set(int pool, int slowness) {
        try {
            URI.create(jvm.url() + "/set?pool=" + pool + "&slowness=" + slowness)
                    .toURL()
                    .openStream()
                    .close();
        } catch (IOException e) {
            throw new IllegalStateException(jvm.output(), e);
        }
    }

    private static void figure(String name, double value) {
        Report.figure(name, value, "");
    }

    private void atLeast(String name, double value, double target) {
        if (ours) {
            Report.atLeast(name, value, target);
        } else {
            figure(name, value);
        }
    }

    private void atMost(String name, double value, double target) {
        if (ours) {
            Report.atMost(name, value, target);
        } else {
            figure(name, value);
        }
    }

    private static String ids(String prefix, int count) {
        return IntStream.range(0, count).mapToObj(i -> prefix + i).collect(Collectors.joining(","));
    }
}
