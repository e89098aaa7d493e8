package dev.ratelimit.internal.servlet;

import dev.ratelimit.RateLimitExceededException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.ws.rs.core.Application;
import jakarta.ws.rs.core.Configurable;
import jakarta.ws.rs.core.Context;
import jakarta.ws.rs.core.Response;
import jakarta.ws.rs.ext.ExceptionMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.function.Supplier;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.web.util.ContentCachingResponseWrapper;

/** Answers a refusal thrown inside Jersey, which would otherwise turn it into a 500. */
final class JaxRsRefusals implements BeanPostProcessor {

    private final Supplier<Rejections> rejections;

    JaxRsRefusals(Supplier<Rejections> rejections) {
        this.rejections = rejections;
    }

    /** With the lowest priority, so that the application's own mapper for this exception wins. A catch-all does not. */
    @Override
    public Object postProcessBeforeInitialization(Object bean, String name) {
        if (bean instanceof Configurable<?> application && bean instanceof Application) {
            application.register(new Mapper(), Integer.MAX_VALUE);
        }
        return bean;
    }

    @SuppressWarnings("NullAway.Init") // Jersey sets the fields.
    private final class Mapper implements ExceptionMapper<RateLimitExceededException> {

        @Context
        private HttpServletRequest request;

        @Context
        private HttpServletResponse response;

        /** Jersey insists on sending the body itself, so it is written to a buffer first. */
        @Override
        public Response toResponse(RateLimitExceededException refusal) {
            ContentCachingResponseWrapper buffer = new ContentCachingResponseWrapper(response);
            rejections.get().writeHead(request, response, refusal.decision());
            try {
                rejections.get().writeBody(request, buffer, refusal.decision());
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            return Response.status(buffer.getStatus())
                    .type(buffer.getContentType())
                    .entity(buffer.getContentAsByteArray())
                    .build();
        }
    }
}
