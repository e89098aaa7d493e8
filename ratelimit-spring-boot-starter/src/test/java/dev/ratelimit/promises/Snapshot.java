package dev.ratelimit.promises;

import dev.ratelimit.testing.RedisProcess;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * All that a Redis holds, as lines: first the time, then one command for each string, list item, hash field,
 * set member and expiry. Strings and members are in hexadecimal.
 */
record Snapshot(List<String> lines) {

    private static final HexFormat HEX = HexFormat.of();
    private static final Pattern TIME = Pattern.compile("(?<!\\d)1\\d{12}(?!\\d)");
    private static final Pattern FLEET_PERIOD = Pattern.compile("(?<=:fleet\\{1}:[a-z]{1,9}:)\\d+");
    private static final long FLEET_PERIOD_MILLIS = 600_000;
    private static final Pattern CHART_STEP = Pattern.compile("(?<=^\t)\\d+");
    private static final long CHART_STEP_MILLIS = 10_000;

    /** Runs a command whose last argument is given in hexadecimal. */
    private static final String WRITE_HEX =
            "ARGV[#ARGV] = ARGV[#ARGV]:gsub('..', function(h) return string.char(tonumber(h, 16)) end) "
                    + "redis.call(ARGV[1], KEYS[1], unpack(ARGV, 2))";

    private static final int MONTH_END = 3;
    private static final int BUCKET4J_LAST_REFILL = 71;
    private static final int SLIDING_COUNTER_START = 3;

    static Snapshot of(RedisProcess redis) {
        List<String> lines = new ArrayList<>(List.of("TIME " + System.currentTimeMillis()));
        for (String key : texts(redis, "KEYS", "*").sorted().toList()) {
            Object type = redis.command("TYPE", key);
            if ("string".equals(type)) {
                lines.add("SET " + key + " " + HEX.formatHex(redis.bytes(key)));
            } else if ("list".equals(type)) {
                texts(redis, "LRANGE", key, "0", "-1").forEach(item -> lines.add("RPUSH " + key + " " + item));
            } else if ("hash".equals(type)) {
                texts(redis, "HKEYS", key)
                        .sorted()
                        .forEach(field -> lines.add("HSET " + key + " " + field + " "
                                + String.valueOf(redis.command("HGET", key, field))
                                        .replace("\n", "\\n")));
            } else if ("zset".equals(type)) {
                String read = "local all = redis.call('ZRANGE', KEYS[1], 0, -1, 'WITHSCORES') local lines = {} "
                        + "for i = 1, #all, 2 do lines[#lines + 1] = all[i + 1] .. ' ' .. all[i]:gsub('.', "
                        + "function(c) return string.format('%02x', c:byte()) end) end return lines";
                texts(redis, "EVAL", read, "1", key).forEach(member -> lines.add("ZADD " + key + " " + member));
            }
            if (redis.command("PTTL", key) instanceof Long life && life > 0) {
                lines.add("PEXPIRE " + key + " " + life);
            }
        }
        return new Snapshot(lines);
    }

    /** Each key with the command that writes it, and for a string its length. */
    List<String> shapes() {
        return lines.stream()
                .skip(1)
                .map(line -> line.split(" ", 3))
                .map(words -> words[0] + " " + words[1] + (words[0].equals("SET") ? " " + words[2].length() / 2 : ""))
                .distinct()
                .toList();
    }

    /**
     * Writes it all to Redis as if it had been taken just now. Redis's clock cannot be set back, so the stored times
     * move forward instead: otherwise the buckets would refill and the bans end. No other byte changes.
     */
    void restore(RedisProcess redis) {
        long then = Long.parseLong(lines.get(0).split(" ")[1]);
        long now = System.currentTimeMillis();
        for (String line : lines.subList(1, lines.size())) {
            String[] words = line.split(" ", 4);
            String key = plus(FLEET_PERIOD, words[1], now / FLEET_PERIOD_MILLIS - then / FLEET_PERIOD_MILLIS);
            switch (words[0]) {
                case "SET" -> redis.command("EVAL", WRITE_HEX, "1", key, "SET", moved(key, words[2], then, now));
                case "RPUSH" -> redis.command("RPUSH", key, plus(words[2], now - then));
                case "ZADD" ->
                    redis.command("EVAL", WRITE_HEX, "1", key, "ZADD", plus(TIME, words[2], now - then), words[3]);
                case "HSET" ->
                    redis.command(
                            "HSET",
                            key,
                            plus(CHART_STEP, words[2], now / CHART_STEP_MILLIS - then / CHART_STEP_MILLIS),
                            plus(TIME, words[3], now - then).replace("\\n", "\n"));
                case "PEXPIRE" -> redis.command("PEXPIRE", key, words[2]);
                default -> throw new IllegalArgumentException(line);
            }
        }
    }

    /** The part of it whose keys end so. */
    Snapshot only(String suffix) {
        return new Snapshot(lines.stream()
                .filter(line -> line.startsWith("TIME ") || line.split(" ")[1].endsWith(suffix))
                .toList());
    }

    /** The first moment after now with the day of the month and time of day, in UTC, of the given one. */
    static Instant nextMonthly(Instant moment, long now) {
        return Stream.iterate(moment.atZone(ZoneOffset.UTC), time -> time.plusMonths(1))
                .map(ZonedDateTime::toInstant)
                .filter(time -> time.toEpochMilli() > now)
                .findFirst()
                .orElseThrow();
    }

    private static String moved(String key, String hex, long then, long now) {
        byte[] value = HEX.parseHex(hex);
        if (key.endsWith(":ban")) {
            return HEX.formatHex(plus(new String(value), now - then).getBytes());
        }
        if (key.endsWith(":mo")) {
            // Months differ in length, so a month moves by whole ones.
            Instant end = Instant.ofEpochMilli(ByteBuffer.wrap(value).getLong(MONTH_END));
            ByteBuffer.wrap(value).putLong(MONTH_END, nextMonthly(end, now).toEpochMilli());
            return HEX.formatHex(value);
        }
        String[] name = key.split(":");
        String algorithm = name[name.length - 2];
        long period = Long.parseLong(name[name.length - 1]);
        // These two count in windows that are aligned to the clock, so they move by whole windows.
        long millis = algorithm.matches("fw|sc") ? (now / period - then / period) * period : now - then;
        ByteBuffer bytes = ByteBuffer.wrap(value);
        if (algorithm.equals("sc")) {
            bytes.putLong(SLIDING_COUNTER_START, bytes.getLong(SLIDING_COUNTER_START) + millis);
        } else {
            bytes.putLong(BUCKET4J_LAST_REFILL, bytes.getLong(BUCKET4J_LAST_REFILL) + millis * 1_000_000);
        }
        return HEX.formatHex(value);
    }

    private static String plus(Pattern numbers, String text, long amount) {
        return numbers.matcher(text).replaceAll(number -> plus(number.group(), amount));
    }

    private static String plus(String time, long millis) {
        return String.valueOf(Long.parseLong(time) + millis);
    }

    private static Stream<String> texts(RedisProcess redis, String... command) {
        return ((List<?>) redis.command(command)).stream().map(String::valueOf);
    }
}
