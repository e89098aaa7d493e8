package dev.ratelimit.internal.servlet;

import jakarta.servlet.AsyncContext;
import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletRequestWrapper;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.Collections;
import java.util.Enumeration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.MediaType;
import org.springframework.util.StringUtils;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/**
 * A request that the application finds unchanged after a rule has asked for a parameter. Of a posted form, the container
 * gives either the parameters or the bytes, so once a rule asks, this keeps the bytes and supplies both.
 */
final class FormRequest extends HttpServletRequestWrapper {

    private static final String ATTRIBUTE = FormRequest.class.getName();
    private static final Pattern FORM_TYPE =
            Pattern.compile("(?is)" + MediaType.APPLICATION_FORM_URLENCODED_VALUE + "\\s*(?:;.*)?");

    private final ServletResponse response;
    private volatile boolean readByApplication;
    private volatile @Nullable KeptBody body;
    private volatile @Nullable Map<String, String[]> fields;
    private volatile @Nullable RuntimeException owedToApplication;
    private @Nullable BufferedReader reader;
    private @Nullable RequestAttributes replaced;

    private FormRequest(HttpServletRequest request, ServletResponse response) {
        super(request);
        this.response = response;
        request.setAttribute(ATTRIBUTE, this);
    }

    static boolean mayHaveParameters(HttpServletRequest request) {
        return request.getQueryString() != null
                || StringUtils.startsWithIgnoreCase(
                        request.getContentType(), MediaType.APPLICATION_FORM_URLENCODED_VALUE)
                || StringUtils.startsWithIgnoreCase(request.getContentType(), MediaType.MULTIPART_FORM_DATA_VALUE);
    }

    /** A form that is declared too large to keep is left to the container. */
    private static boolean isFormToKeep(HttpServletRequest request) {
        return request.getMethod().equals("POST")
                && FORM_TYPE
                        .matcher(Objects.requireNonNullElse(request.getContentType(), ""))
                        .matches()
                && request.getContentLengthLong() <= KeptBody.MOST_BYTES;
    }

    /** Goes beneath the application's own wrappers, so that they still have their say on the body and the parameters. */
    static HttpServletRequest wrap(HttpServletRequest request, ServletResponse response) {
        if (!(request instanceof ServletRequestWrapper outermost)) {
            FormRequest form = new FormRequest(request, response);
            // Spring's RequestContextFilter runs earlier and holds the bare request.
            if (RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes held) {
                form.replaced = held;
                RequestContextHolder.setRequestAttributes(new ServletRequestAttributes(form, held.getResponse()));
            }
            return form;
        }
        ServletRequestWrapper innermost = outermost;
        while (innermost.getRequest() instanceof ServletRequestWrapper next) {
            innermost = next;
        }
        innermost.setRequest(new FormRequest((HttpServletRequest) innermost.getRequest(), response));
        return request;
    }

    /** Gives Spring back the request that it held before {@link #wrap}, and ends the request scope begun there. */
    void release() {
        if (replaced != null) {
            if (RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes ours) {
                ours.requestCompleted();
            }
            RequestContextHolder.setRequestAttributes(replaced);
        }
    }

    /**
     * A container throws for malformed parameters only at the first read, and then gives what it could parse. So the rule
     * counts by a second read, and the exception is kept for the application's first.
     */
    static @Nullable String parameterForRule(ServletRequest wrapped, String name) {
        ServletRequest request = asForwarded(wrapped);
        Optional<FormRequest> form = Optional.ofNullable((FormRequest) request.getAttribute(ATTRIBUTE));
        try {
            form.ifPresent(FormRequest::keep);
            return request.getParameter(name);
        } catch (RuntimeException malformed) {
            try {
                return request.getParameter(name);
            } catch (RuntimeException again) {
                return null;
            } finally {
                form.ifPresent(ours -> ours.owedToApplication = malformed);
            }
        }
    }

    @Override
    public ServletInputStream getInputStream() throws IOException {
        readByApplication = true;
        KeptBody kept = body;
        return kept != null ? kept : super.getInputStream();
    }

    @Override
    public BufferedReader getReader() throws IOException {
        readByApplication = true;
        if (reader == null) {
            reader = body == null
                    ? super.getReader()
                    : new BufferedReader(new InputStreamReader(
                            body, Objects.requireNonNullElse(getCharacterEncoding(), "ISO-8859-1")));
        }
        return reader;
    }

    @Override
    public @Nullable String getParameter(String name) {
        String[] values = getParameterValues(name);
        return values == null || values.length == 0 ? null : values[0];
    }

    /** The query's values come first, as the Servlet specification has it. */
    @Override
    public String @Nullable [] getParameterValues(String name) {
        String[] posted = fields().get(name);
        return StringUtils.concatenateStringArrays(super.getParameterValues(name), posted);
    }

    @Override
    public Enumeration<String> getParameterNames() {
        return Collections.enumeration(getParameterMap().keySet());
    }

    @Override
    public Map<String, String[]> getParameterMap() {
        Map<String, String[]> posted = fields();
        Map<String, String[]> all = new LinkedHashMap<>(super.getParameterMap());
        posted.forEach((name, values) -> all.merge(name, values, StringUtils::concatenateStringArrays));
        return Collections.unmodifiableMap(all);
    }

    /** The plain call would go on with the container's request, whose body is used up. */
    @Override
    public AsyncContext startAsync() {
        return body == null ? super.startAsync() : startAsync(this, response);
    }

    /** Spring Cloud Gateway hides a form's fields and leaves the query encoded, but its backend gets both as they came. */
    private static ServletRequest asForwarded(ServletRequest request) {
        for (ServletRequest each = request;
                each instanceof ServletRequestWrapper wrapper;
                each = wrapper.getRequest()) {
            if (each.getClass()
                    .getName()
                    .startsWith("org.springframework.cloud.gateway.server.mvc.filter.FormFilter")) {
                return wrapper.getRequest();
            }
        }
        return request;
    }

    private synchronized void keep() {
        if (body == null && !readByApplication && isFormToKeep(this)) {
            try {
                body = new KeptBody(super.getInputStream(), this);
            } catch (IOException | IllegalStateException takenByAnEarlierFilter) {
                readByApplication = true;
            }
        }
    }

    /** Parsed once, so that the application gets the very values that the rule counted by. */
    private Map<String, String[]> fields() {
        RuntimeException owed = owedToApplication;
        if (owed != null) {
            owedToApplication = null;
            throw owed;
        }
        KeptBody kept = body;
        if (kept == null) {
            return Map.of();
        }
        Map<String, String[]> parsed = fields;
        if (parsed == null) {
            // Before the container is asked for anything: Jetty would take the rest of an oversized body for a form.
            byte[] bytes = kept.whole();
            parsed = hasFieldsAlready() ? Map.of() : FormFields.parse(bytes, this);
            fields = parsed;
        }
        return parsed;
    }

    /** MockMvc gives a form as bytes and as parameters at once. */
    private boolean hasFieldsAlready() {
        return super.getParameterMap().values().stream().flatMap(Stream::of).count()
                > StringUtils.tokenizeToStringArray(getQueryString(), "&", false, true).length;
    }

    /** A request's body, read into memory up to a size and then served again, with whatever follows that size. */
    private static final class KeptBody extends ServletInputStream {

        /** As much of a form as Tomcat parses by default. */
        static final int MOST_BYTES = 2 * 1024 * 1024;

        private final ServletRequest request;
        private final ServletInputStream rest;
        private final byte[] start;
        private final ByteArrayInputStream unread;
        private final @Nullable IOException failure;
        private final AtomicReference<@Nullable ReadListener> awaitingEnd = new AtomicReference<>();

        KeptBody(ServletInputStream source, ServletRequest request) {
            byte[] bytes = {};
            IOException broken = null;
            try {
                bytes = source.readNBytes(MOST_BYTES + 1);
            } catch (IOException e) {
                broken = e;
            }
            this.request = request;
            rest = source;
            start = bytes;
            unread = new ByteArrayInputStream(bytes);
            failure = broken;
        }

        /** Never a part: parameters that the application could see and a rule could not would be a way around the rule. */
        byte[] whole() {
            if (failure != null) {
                throw new FormFields.Unreadable(400, "The form did not arrive whole.");
            } else if (start.length > MOST_BYTES) {
                throw new FormFields.Unreadable(413, "The form is larger than " + MOST_BYTES + " bytes.");
            }
            return start;
        }

        @Override
        public int read() throws IOException {
            byte[] one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
        }

        @Override
        public int read(byte[] buffer, int offset, int length) throws IOException {
            if (failure != null) {
                throw failure;
            }
            int count =
                    unread.available() > 0 ? unread.read(buffer, offset, length) : rest.read(buffer, offset, length);
            tellOfTheEnd();
            return count;
        }

        @Override
        public int available() {
            return unread.available();
        }

        @Override
        public boolean isFinished() {
            return failure == null && unread.available() == 0 && (start.length <= MOST_BYTES || rest.isFinished());
        }

        @Override
        public boolean isReady() {
            return !isFinished();
        }

        /** The container has no more events to send for bytes that it has already handed over. */
        @Override
        public void setReadListener(ReadListener listener) {
            runAsync(listener, () -> {
                if (isReady()) {
                    listener.onDataAvailable();
                }
                awaitingEnd.set(listener);
                tellOfTheEnd();
            });
        }

        private void tellOfTheEnd() {
            ReadListener listener = isFinished() ? awaitingEnd.getAndSet(null) : null;
            if (listener != null && request.isAsyncStarted()) {
                runAsync(listener, listener::onAllDataRead);
            }
        }

        private void runAsync(ReadListener listener, Event event) {
            request.getAsyncContext().start(() -> {
                try {
                    event.send();
                } catch (IOException | RuntimeException e) {
                    listener.onError(e);
                }
            });
        }

        private interface Event {
            void send() throws IOException;
        }
    }
}
