package dev.ratelimit.internal.servlet;

import dev.ratelimit.internal.caller.CallSource;
import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.key.Address;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.Term;
import dev.ratelimit.internal.servlet.address.Addresses;
import jakarta.servlet.http.HttpServletRequest;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One request as the source of its caller and keys. */
final class RequestSource implements CallSource {

    private static final String PATTERN = "org.springframework.web.servlet.HandlerMapping.bestMatchingPattern";

    private final RequestReader reader;
    private final Addresses addresses;
    private final Identity identity;
    private final boolean operator;
    private volatile HttpServletRequest request;
    private volatile Identity user;
    private volatile @Nullable Address address;

    /** {@code operator} is true for a request to this starter's own actuator endpoints. */
    RequestSource(
            HttpServletRequest request,
            RequestReader reader,
            Addresses addresses,
            Identity identity,
            boolean operator) {
        this.request = request;
        this.reader = reader;
        this.addresses = addresses;
        this.identity = identity;
        this.operator = operator;
        user = identity;
    }

    HttpServletRequest request() {
        return request;
    }

    /** Filters wrap the request and authenticate its user as it travels, so the latest of each knows most. */
    void follow(HttpServletRequest wrapped) {
        request = wrapped;
        user = identity.pinned();
    }

    void wrappedAs(HttpServletRequest wrapped) {
        request = wrapped;
    }

    @Override
    public boolean isBlocked() {
        return addresses.isBlocked(this::address);
    }

    @Override
    public String handlerPattern() {
        return request.getAttribute(PATTERN) instanceof String text ? text : "";
    }

    @Override
    public Credentials credentials() {
        return reader.credentials(request, user);
    }

    @Override
    public Address address() {
        Address known = address;
        if (known == null) {
            known = addresses.of(request);
            address = known;
        }
        return known;
    }

    @Override
    public @Nullable String read(KeyPart part, Rule rule) {
        return reader.read(part, rule, request, user);
    }

    @Override
    public List<String> values(Term term) {
        return reader.values(term, request, user);
    }

    @Override
    public @Nullable String user() {
        return user.or(request::getUserPrincipal).name();
    }

    @Override
    public boolean isUnverifiedId(KeyPart part) {
        return reader.isUnverifiedId(part);
    }

    @Override
    public @Nullable String usualSpelling(KeyPart part, @Nullable String value) {
        return reader.usual(part, value, request);
    }

    /** Operators have buckets of their own, because a live change can empty or ban those that other routes share. */
    @Override
    public Key key(Rule rule, Supplier<Key> ofParts) {
        return operator ? ofParts.get().reservedFor("operator") : ofParts.get();
    }
}
