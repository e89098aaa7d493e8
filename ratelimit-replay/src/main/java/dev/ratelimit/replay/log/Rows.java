package dev.ratelimit.replay.log;

import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Splits the lines of one file. Without a format, each is judged on its own, so a file may mix layouts. */
final class Rows {

    private static final String HEADER = "#Fields:";
    private static final List<String> WRAPPED = List.of("log", "message", "textpayload");
    private static final Pattern CLOUDFRONT_START = Pattern.compile("\\d{4}-\\d\\d-\\d\\d\t[\\d:]{8}\t[A-Z]{3}");
    // For lines that have lost their header, as to grep.
    private static final Map<String, Integer> CLOUDFRONT = places("""
            date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem sc-status cs(Referer) cs(User-Agent)
            cs-uri-query cs(Cookie) x-edge-result-type x-edge-request-id x-host-header cs-protocol cs-bytes time-taken
            x-forwarded-for ssl-protocol ssl-cipher x-edge-response-result-type cs-protocol-version fle-status
            fle-encrypted-fields c-port time-to-first-byte x-edge-detailed-result-type""");

    private final @Nullable Format format;
    private @Nullable Map<String, Integer> header;

    Rows(@Nullable Format format) {
        this.format = format;
    }

    /** Whether the line is a comment. One may name the columns of the lines below it. */
    boolean takeComment(String line) {
        if (line.startsWith(HEADER)) {
            header = places(line.substring(HEADER.length()));
        }
        return line.startsWith("#");
    }

    Row of(String line) {
        Row row = format != null ? format.parse(line) : line.startsWith("{") ? null : text(line);
        if (row != null) {
            return row;
        }
        // The start of an array, or what a container's runtime or syslog puts in front of a line.
        int start = line.startsWith("{") ? 0 : line.startsWith("[{") ? 1 : line.indexOf(" {\"");
        row = start < 0 ? null : JsonRow.parse(line.substring(start));
        // Docker and log shippers wrap the server's own line.
        String wrapped = row == null ? null : row.first(WRAPPED);
        if (row != null && wrapped != null && row.usual(Role.PATH) == null && row.usual(Role.REQUEST) == null) {
            return of(wrapped.strip());
        } else if (format != null) {
            throw new UnreadableLine("It does not fit --format.");
        } else if (row == null) {
            throw new UnreadableLine(
                    "It is not in Common format, nor in another that is known. Give your server's with --format.");
        }
        return row;
    }

    private @Nullable Row text(String line) {
        if (line.indexOf('\t') > 0
                && (header != null || CLOUDFRONT_START.matcher(line).lookingAt())) {
            return new NamedRow(header != null ? header : CLOUDFRONT, List.of(line.split("\t", -1)), Row.Moment.END);
        }
        Row row = ProxyRow.aws(line);
        row = row != null ? row : CombinedRow.parse(line);
        return row != null ? row : ProxyRow.haproxy(line);
    }

    private static Map<String, Integer> places(String names) {
        return NamedRow.places(List.of(names.strip().split("\\s+")));
    }
}
