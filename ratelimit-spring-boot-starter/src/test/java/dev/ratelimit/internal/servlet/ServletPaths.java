package dev.ratelimit.internal.servlet;

import jakarta.servlet.http.HttpServletRequest;
import org.springframework.http.server.PathContainer;

/** Gives tests of other packages the path that the filter would match rules against. */
public final class ServletPaths {

    private ServletPaths() {}

    public static PathContainer of(HttpServletRequest request) {
        return ServletSource.pathOf(request);
    }
}
