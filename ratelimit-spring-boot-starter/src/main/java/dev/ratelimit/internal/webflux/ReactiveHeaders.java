package dev.ratelimit.internal.webflux;

import dev.ratelimit.internal.http.LimitHeaders;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** Spring's headers, without its {@code get} and {@code remove}, whose signatures differ between Boot 3.5 and 4. */
record ReactiveHeaders(HttpHeaders headers) implements LimitHeaders.Target {

    @Override
    public boolean has(String name) {
        return headers.getFirst(name) != null;
    }

    @Override
    public List<String> lines(String name) {
        if (has(name)) {
            for (Map.Entry<String, List<String>> header : headers.headerSet()) {
                if (header.getKey().equalsIgnoreCase(name)) {
                    return header.getValue();
                }
            }
        }
        return List.of();
    }

    @Override
    public void set(String name, @Nullable String value) {
        if (value != null) {
            headers.set(name, value);
        } else if (has(name)) {
            headers.headerSet().removeIf(header -> header.getKey().equalsIgnoreCase(name));
        }
    }
}
