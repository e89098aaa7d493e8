package dev.ratelimit.replay.log;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.core.json.JsonReadFeature;

/** A line of JSON. A nested field is named by its whole path, and a list stands for its items with commas between. */
record JsonRow(Map<String, String> fields) implements Row {

    // Without escape=json, NGINX writes \x22, and 000 for a status that it has not got.
    private static final JsonFactory JSON = JsonFactory.builder()
            .enable(JsonReadFeature.ALLOW_BACKSLASH_ESCAPING_ANY_CHARACTER)
            .enable(JsonReadFeature.ALLOW_LEADING_ZEROS_FOR_NUMBERS)
            .build();
    // Elsewhere "host" is the server, and "elapsedTime" has any unit.
    private static final Map<String, String> TOMCAT_NAMES = Map.of(
            "host",
            "remotehost",
            "elapsedtime",
            "durationus",
            "elapsedtimesms",
            "durationms",
            "elapsedtimes",
            "durations");

    static Row parse(String line) {
        Map<String, String> fields = new HashMap<>(32);
        try (JsonParser parser = JSON.createParser(ObjectReadContext.empty(), line)) {
            parser.nextToken();
            read(parser, "", fields);
            if (line.indexOf('{', (int) parser.currentLocation().getCharOffset()) >= 0) {
                throw new UnreadableLine("It has more than one JSON object.");
            }
        } catch (JacksonException e) {
            throw new UnreadableLine("It is not a whole JSON object.");
        }
        if (isTomcats(fields)) {
            TOMCAT_NAMES.forEach((own, usual) -> fields.computeIfAbsent(usual, absent -> fields.get(own)));
        }
        return new JsonRow(fields);
    }

    @Override
    public Moment moment() {
        return fields.containsKey("csuristem") || isTomcats(fields) ? Moment.END : Moment.UNKNOWN;
    }

    @Override
    public @Nullable String named(String name) {
        return fields.get(name);
    }

    /** No other server keeps the brackets. */
    private static boolean isTomcats(Map<String, String> fields) {
        return fields.getOrDefault("time", "").startsWith("[");
    }

    private static void read(JsonParser parser, String name, Map<String, String> fields) {
        JsonToken token = parser.currentToken();
        if (token == JsonToken.START_OBJECT) {
            for (String inner = parser.nextName(); inner != null; inner = parser.nextName()) {
                parser.nextToken();
                read(parser, name.concat(Row.plain(inner)), fields);
            }
        } else if (token == JsonToken.START_ARRAY) {
            while (parser.nextToken() != JsonToken.END_ARRAY) {
                read(parser, name, fields);
            }
        } else if (token != JsonToken.VALUE_NULL && parser.streamReadContext().inArray()) {
            fields.merge(name, parser.getString(), (earlier, later) -> earlier + ", " + later);
        } else if (token != JsonToken.VALUE_NULL) {
            fields.merge(name, parser.getString(), (earlier, later) -> earlier.isEmpty() ? later : earlier);
        } else {
            fields.putIfAbsent(name, "");
        }
    }
}
