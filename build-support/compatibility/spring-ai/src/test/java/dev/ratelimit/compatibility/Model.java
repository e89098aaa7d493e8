package dev.ratelimit.compatibility;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.springframework.http.HttpStatus;
import org.springframework.web.server.ResponseStatusException;
import tools.jackson.databind.json.JsonMapper;

/** Stands for a provider's SDK. To it, as to the mock provider, a word is a token. */
record Model(String url) {

    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    record Chunk(String text, long tokens) {}

    long countTokens(String text) {
        return text.trim().split(" ").length;
    }

    Stream<Chunk> stream(String prompt, int longestAnswer) {
        String body = JsonMapper.shared()
                .writeValueAsString(Map.of(
                        "stream", true, "max_tokens", longestAnswer, "messages", List.of(Map.of("content", prompt))));
        HttpRequest request = HttpRequest.newBuilder(URI.create(url + "/chat/completions"))
                .POST(HttpRequest.BodyPublishers.ofString(body))
                .build();
        HttpResponse<Stream<String>> response =
                HTTP.sendAsync(request, HttpResponse.BodyHandlers.ofLines()).join();
        if (response.statusCode() != 200) {
            response.body().close();
            throw new ResponseStatusException(HttpStatus.BAD_GATEWAY);
        }
        return response.body()
                .filter(line -> line.startsWith("data: {"))
                .map(line -> JsonMapper.shared().readTree(line.substring("data: ".length())))
                .map(event -> event.at("/choices/0/delta/content").asString(""))
                .filter(text -> !text.isEmpty())
                .map(text -> new Chunk(text, countTokens(text)));
    }
}
