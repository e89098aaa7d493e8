package dev.ratelimit.replay.log;

import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Setting;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** The requests of some log files, in order of time, and what could not be read. */
public final class AccessLog implements AutoCloseable {

    private static final int MOST_SHOWN = 5;
    private static final String ONE_A_LINE = "A log has one request a line, and is plain or gzipped. "
            + "Unpack any other archive, and split a JSON array with jq -c '.[]'.";

    private final Fields fields;
    private final Progress progress;
    private final SortedRecords records = new SortedRecords();
    private final List<Skipped> firstSkipped = new ArrayList<>();
    private final SortedRecords withoutUpstream = new SortedRecords();
    private final List<String> names = new ArrayList<>();
    private final List<String> warnings = new ArrayList<>();
    private final Map<List<Long>, String> filesByContent = new HashMap<>();
    private long lines;
    private long skipped;
    private long requests;
    private boolean cutShort;
    private long checksum;
    private long firstMillis = Long.MAX_VALUE;
    private long lastMillis;
    private boolean wholeSeconds = true;

    public record Skipped(String file, long line, String cause) {
        @Override
        public String toString() {
            return file + ":" + line + ": " + cause;
        }
    }

    public AccessLog(Fields fields, Progress progress) {
        this.fields = fields;
        this.progress = progress;
    }

    /** A file named {@code -} is standard input. */
    public void read(List<Path> files, InputStream standardInput) {
        files.stream().filter(file -> !file.toString().equals("-")).forEach(AccessLog::checkReadable);
        progress.begin("Reading", 0);
        for (Path file : files) {
            boolean piped = file.toString().equals("-");
            String name = piped ? "standard input" : Setting.oneLine(file.toString());
            names.add(name);
            try (InputStream stream = piped ? standardInput : Files.newInputStream(file)) {
                read(name, stream);
            } catch (IOException e) {
                throw new InvalidSettingException(
                        name + " cannot be read: " + e.getMessage() + ".", "Copy it again, or leave it out.");
            }
        }
        if (requests == 0) {
            withoutUpstream.forEach(record -> keep(Request.decode(record)));
        }
        if (requests == 0 && answeredByProxy() > 0) {
            throw new InvalidSettingException(
                    "The proxy answered each request in the log itself, so none reached the application.",
                    "Name a log that has the application's traffic.");
        } else if (requests == 0) {
            throw new InvalidSettingException(
                    lines > 0
                            ? "No line of the log could be read."
                            : cutShort ? "The log is cut short before its first line." : "The log is empty.",
                    ONE_A_LINE + firstSkipped.stream().map(line -> "\n" + line).collect(Collectors.joining()));
        }
        if (skipped * 100 > lines) {
            warnings.add(String.format(
                    Locale.ROOT,
                    "%,d of %,d lines could not be read, and are missing from the figures.",
                    skipped,
                    lines));
        }
        fields.warnings().forEach(warnings::add);
    }

    /** A file that is not there, or is not to be read, is the user's to put right. */
    public static void checkReadable(Path file) {
        if (Files.isDirectory(file) || !Files.isReadable(file)) {
            String why = Files.isDirectory(file)
                    ? " is a directory."
                    : Files.exists(file) ? " cannot be read." : " does not exist.";
            throw new InvalidSettingException(Setting.oneLine(file.toString()) + why, "Name a file that you can read.");
        }
    }

    public void forEach(String doing, Consumer<Request> action) {
        progress.begin(doing, requests);
        records.forEach(record -> {
            progress.step();
            action.accept(Request.decode(record));
        });
    }

    /** What {@link Request#values} stand for. */
    public List<Part> parts() {
        return fields.parts();
    }

    /** Blank lines and comments are not counted. */
    public long lines() {
        return lines;
    }

    public long requests() {
        return requests;
    }

    public long skipped() {
        return skipped;
    }

    /** Redirects, blocks and cached answers. They are not among the {@link #requests}. */
    public long answeredByProxy() {
        return lines - skipped - requests;
    }

    public List<String> names() {
        return names;
    }

    public boolean isCutShort() {
        return cutShort;
    }

    public boolean tookTimeForStart() {
        return fields.tookTimeForStart();
    }

    public List<Skipped> firstSkipped() {
        return firstSkipped;
    }

    public List<String> warnings() {
        return warnings;
    }

    public long firstMillis() {
        return firstMillis;
    }

    public long lastMillis() {
        return lastMillis;
    }

    public boolean hasWholeSeconds() {
        return wholeSeconds;
    }

    @Override
    public void close() throws IOException {
        records.close();
        withoutUpstream.close();
    }

    private void read(String name, InputStream stream) throws IOException {
        long linesBefore = lines;
        long skippedBefore = skipped;
        long requestsBefore = requests;
        long number = 0;
        boolean cut = false;
        checksum = 0;
        Rows rows = fields.rows();
        try {
            Lines text = new Lines(stream);
            for (String line = text.next(); line != null; line = text.next()) {
                number++;
                if (!line.isEmpty() && !rows.takeComment(line)) {
                    boolean read = add(rows, line, name, number);
                    // Editors, too, leave out the last line's end. Any log's line has a figure near its start.
                    cut = text.isUnended()
                            && (read ? hasOpenQuote(line) : line.chars().anyMatch(Character::isDigit));
                }
            }
        } catch (EOFException inGzip) {
            cut = true;
        }
        long found = requests - requestsBefore;
        String same = found == 0 ? null : filesByContent.putIfAbsent(List.of(found, checksum), name);
        if (lines > linesBefore && lines - linesBefore == skipped - skippedBefore) {
            warnings.add("No line of " + name + " could be read. " + ONE_A_LINE);
        } else if (cut) {
            cutShort = true;
            warnings.add(String.format(
                    Locale.ROOT,
                    "%s is cut short at line %,d. Whatever followed is missing from the figures.",
                    name,
                    number));
        }
        if (same != null) {
            warnings.add(name + " has the same requests as " + same + ". Both were counted.");
        }
    }

    private static boolean hasOpenQuote(String line) {
        return line.replaceAll("\\\\.|[^\"]", "").length() % 2 == 1;
    }

    /** Whether the line could be read. */
    private boolean add(Rows rows, String line, String file, long number) {
        lines++;
        progress.step();
        try {
            if (line.length() > Lines.LONGEST) {
                throw new UnreadableLine("It is longer than " + Lines.LONGEST + " characters.");
            }
            Row row = rows.of(line);
            Row.Answerer answerer = row.answerer();
            if (answerer == Row.Answerer.SERVER) {
                keep(fields.read(row));
            } else if (answerer == Row.Answerer.NO_UPSTREAM && requests == 0) {
                withoutUpstream.add(fields.read(row).encode());
            }
            return true;
        } catch (UnreadableLine e) {
            if (skipped++ < MOST_SHOWN) {
                firstSkipped.add(new Skipped(file, number, String.valueOf(e.getMessage())));
            }
            return false;
        }
    }

    private void keep(Request request) {
        records.add(request.encode());
        requests++;
        checksum += request.scatter();
        firstMillis = Math.min(firstMillis, request.millis());
        lastMillis = Math.max(lastMillis, request.millis());
        wholeSeconds &= request.millis() % 1000 == 0 || (request.millis() + request.durationMillis()) % 1000 == 0;
    }
}
