package dev.ratelimit.web;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.URI;
import java.util.Map;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.StreamingHttpOutputMessage;
import org.springframework.http.client.ClientHttpRequest;
import org.springframework.http.client.ClientHttpResponse;

/** A request that is sent within a provider's limit, and whose body is passed on without being read. */
record StreamedRequest(ClientHttpRequest request, RateLimitInterceptor limit)
        implements ClientHttpRequest, StreamingHttpOutputMessage {

    @Override
    public ClientHttpResponse execute() throws IOException {
        return limit.send(request::execute);
    }

    @Override
    public void setBody(Body body) {
        if (request instanceof StreamingHttpOutputMessage streaming) {
            streaming.setBody(body);
            return;
        }
        try {
            body.writeTo(request.getBody());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public OutputStream getBody() throws IOException {
        return request.getBody();
    }

    @Override
    public HttpMethod getMethod() {
        return request.getMethod();
    }

    @Override
    public URI getURI() {
        return request.getURI();
    }

    @Override
    public HttpHeaders getHeaders() {
        return request.getHeaders();
    }

    @Override
    public Map<String, Object> getAttributes() {
        return request.getAttributes();
    }
}
