package dev.ratelimit.web;

import dev.ratelimit.Decision;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;

/** A bean that writes the body of every refusal, from the filter and from the annotation. */
@FunctionalInterface
public interface RejectionWriter {

    /** Writes the body. The status, {@code Retry-After} and the limit headers are already set. */
    void write(HttpServletRequest request, HttpServletResponse response, Decision decision) throws IOException;
}
