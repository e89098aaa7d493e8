package dev.ratelimit.benchmarks;

import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.LongStream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Replays a day of ten million lines from a million addresses, with the jar that users run, in a 512 MB heap. */
final class LogReplay {

    private static final int LINES = 10_000_000;
    private static final int ADDRESSES = LINES / 10;
    private static final long DAY = 86_400;
    private static final Instant START = Instant.parse("2026-01-31T00:00:00Z");
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("dd/MMM/uuuu:HH:mm:ss Z", Locale.ENGLISH)
            .withZone(ZoneOffset.UTC);
    private static final String RULES = """
            ratelimit.rules:
              api: {path: /api/**, key: ip, limit: 60/min}
              login: {path: /login, method: POST, key: ip, limit: 5/15min, count: failures}
            """;

    private LogReplay() {}

    static void run() throws IOException, InterruptedException {
        Path config = Files.writeString(Files.createTempFile("replay", ".yml"), RULES);
        Path log = Files.createTempFile("replay", ".log");
        try {
            write(log);
            long start = System.nanoTime();
            Process replay = Benchmarks.java(
                            "-Xmx512m",
                            "-jar",
                            "ratelimit-replay/target/ratelimit-replay.jar",
                            "--json",
                            "--config",
                            config.toString(),
                            log.toString())
                    .redirectError(ProcessBuilder.Redirect.INHERIT)
                    .start();
            byte[] output = replay.getInputStream().readAllBytes();
            if (replay.waitFor() != 0) {
                throw new IllegalStateException("The replay failed");
            }
            double seconds = (System.nanoTime() - start) / 1e9;
            JsonNode report = JsonMapper.shared().readTree(output);
            Report.atLeast("requests replayed", report.get("requests").asDouble(), LINES);
            Report.atLeast("addresses counted", report.at("/rules/0/clients").asDouble(), ADDRESSES);
            Report.figure("refused", report.get("refused").asDouble(), "requests");
            Report.atLeast("exact (1 is yes)", report.get("exact").asBoolean() ? 1 : 0, 1);
            Report.atMost("seconds", seconds, 60);
        } finally {
            Files.delete(config);
            Files.delete(log);
        }
    }

    /** Every address calls now and then, and ten of them flood. One line in ten is late by up to five minutes. */
    private static void write(Path log) throws IOException {
        Random random = new Random(1);
        List<String> times = LongStream.range(0, DAY)
                .mapToObj(second -> TIME.format(START.plusSeconds(second)))
                .toList();
        try (Writer out = Files.newBufferedWriter(log)) {
            for (int line = 0; line < LINES; line++) {
                boolean inTurn = line % 10 == 0;
                int caller = inTurn ? line / 10 : random.nextInt(random.nextInt(7) == 0 ? 10 : ADDRESSES);
                long second = Math.max(0, line * DAY / LINES - (random.nextInt(10) == 0 ? random.nextInt(300) : 0));
                String request = !inTurn && random.nextInt(50) == 0
                        ? "POST /login HTTP/1.1\" 401"
                        : "GET /api/books/" + random.nextInt(100_000) + "?page=2 HTTP/1.1\" 200";
                out.write(
                        "11." + (caller >> 16) + "." + (caller >> 8 & 255) + "." + (caller & 255) + " - - ["
                                + times.get((int) second) + "] \"" + request
                                + " 1532 \"https://shop.example.com/\" \"Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0\"\n");
            }
        }
    }
}
