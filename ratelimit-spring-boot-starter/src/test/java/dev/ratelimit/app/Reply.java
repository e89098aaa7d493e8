package dev.ratelimit.app;

import java.net.http.HttpResponse;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** What a server answered. */
public record Reply(HttpResponse<String> response) {

    public int status() {
        return response.statusCode();
    }

    /** Repeated lines are joined; null if there is none. */
    public @Nullable String header(String name) {
        List<String> values = response.headers().allValues(name);
        return values.isEmpty() ? null : String.join(", ", values);
    }

    public long number(String header) {
        return Long.parseLong(Objects.requireNonNull(header(header), header));
    }

    public long remaining() {
        return number("X-RateLimit-Remaining");
    }

    public String body() {
        return response.body();
    }

    public JsonNode json() {
        return JsonMapper.shared().readTree(body());
    }
}
