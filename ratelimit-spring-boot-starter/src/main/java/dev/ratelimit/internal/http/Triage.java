package dev.ratelimit.internal.http;

import dev.ratelimit.Decision;
import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.caller.ClientOptions;
import dev.ratelimit.internal.config.OverloadSettings;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.engine.Stages;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Policy.Mode;
import dev.ratelimit.internal.overload.Overload;
import dev.ratelimit.internal.overload.Standing;
import dev.ratelimit.internal.overload.Standings;
import dev.ratelimit.internal.overload.Ticket;
import dev.ratelimit.internal.route.Patterns;
import java.lang.reflect.Type;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.core.type.AnnotatedTypeMetadata;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.PathContainer;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.util.pattern.PathPatternParser;

/** Takes a request through overload protection, on either stack. While the instance is healthy, it reads next to nothing. */
public final class Triage {

    private static final Pattern STREAM_TYPES = Pattern.compile("text/event-stream|application/(x-ndjson|jsonl)");
    private static final Pattern STREAM_HANDLERS = Pattern.compile("StreamingResponseBody|Emitter\\b");

    private final Overload overload;
    private final Requests requests;

    private final Standings standings;
    private final Consumer<Decision> listeners;
    private final boolean hasExclusions;
    private final Predicate<PathContainer> excluded;
    private final Predicate<PathContainer> critical;
    private final Predicate<PathContainer> sheddable;
    private final boolean knownEarly;
    private final boolean knownByCredentials;

    /** A request's place in the queue. Cancel the future if its caller leaves. */
    public record Turn(CompletableFuture<Boolean> admitted, Standing standing) {}

    Triage(OverloadSettings settings, Overload overload, Requests requests, Consumer<Decision> listeners) {
        this.overload = overload;
        this.requests = requests;

        this.listeners = listeners;
        ClientOptions clients = requests.callers().options();
        standings = new Standings(clients, settings.plans());
        Supplier<PathPatternParser> parser = requests.routeCache()::parser;
        hasExclusions = !settings.exclude().items().isEmpty();
        excluded = Patterns.anyOf(settings.exclude(), parser, false);
        critical = Patterns.anyOf(settings.critical(), parser, false);
        sheddable = Patterns.anyOf(settings.sheddable(), parser, true);
        Stages stages = requests.stages();
        KeyPart.Source key = clients.key().source();
        // A form's parameters can be read only behind the first filter, which keeps its body for the application.
        knownEarly = stages.callerIsKnownEarly() && key != KeyPart.Source.PARAM;
        knownByCredentials = !stages.resolver()
                && (key == KeyPart.Source.PRINCIPAL || key == KeyPart.Source.CLAIM)
                && (clients.planFrom() == null || clients.planFrom().kind() != ClientOptions.NameSource.Kind.HEADER);
    }

    public Overload overload() {
        return overload;
    }

    /** Null for a request that is neither measured nor shed. The path is the one within the application, as it was sent. */
    public @Nullable Ticket arrive(String path, RequestSource request) {
        if (requests.policies().get().mode() == Mode.OFF || (hasExclusions && excluded.test(request.path()))) {
            return null;
        }
        Ticket ticket = overload.arrive(request.method(), path);
        if (!ticket.isAdmitted() && isActuators(request.path())) {
            overload.end(ticket, false, null);
            return null;
        }
        return ticket;
    }

    /** For a ticket that is not admitted. Null if the request may go on, to take its turn once it has signed in. */
    public @Nullable Turn beforeSignIn(Ticket ticket, RequestSource request) {
        Standing standing = knownEarly ? standings.of(call(request)) : null;
        if (knownByCredentials) {
            standing = standings.recall(credentials(request));
        }
        if (standing == null && overload.maySignIn(ticket)) {
            return null;
        }
        return turn(ticket, standing != null ? standing : standings.ofStranger(call(request)), request);
    }

    public Turn afterSignIn(Ticket ticket, RequestSource request) {
        Standing standing = standings.of(call(request));
        if (knownByCredentials && !credentials(request).isBlank()) {
            standings.remember(credentials(request), standing);
        }
        return turn(ticket, standing, request);
    }

    /** Whether {@link #serving} has anything to do. The application's resolver is spared while nobody is ranked. */
    public boolean looksUp(boolean ranked) {
        return requests.callers().hasCustomers() && (ranked || knownEarly || knownByCredentials);
    }

    /** The request has signed in, and is let through. */
    public void serving(RequestSource request) {
        standings.lookUp(call(request));
    }

    /** For a turn that did not come. */
    public Decision shed(Turn turn) {
        Decision refusal = turn.standing().shed();
        listeners.accept(refusal);
        return refusal;
    }

    /** Whether a reply lasts as long as its caller likes, so that its latency says nothing. */
    public static boolean isStream(@Nullable String contentType, @Nullable Object handler) {
        Type returned =
                handler instanceof HandlerMethod method ? method.getMethod().getGenericReturnType() : null;
        return (contentType != null && STREAM_TYPES.matcher(contentType).lookingAt())
                || (returned != null
                        && STREAM_HANDLERS.matcher(returned.getTypeName()).find());
    }

    /** An error or a refusal is often quicker than the route's work, and an upgrade is not that work. */
    public static boolean isTimed(int status) {
        return status >= 200 && status < 400;
    }

    private Turn turn(Ticket ticket, Standing caller, RequestSource request) {
        PathContainer path = request.path();
        Standing standing =
                critical.test(path) ? caller.critical() : sheddable.test(path) ? caller.sheddable() : caller;
        return new Turn(overload.turn(ticket, standing), standing);
    }

    /** Whether it is a probe, or goes to this starter's endpoints. */
    private boolean isActuators(PathContainer path) {
        ActuatorPaths actuator = requests.actuator().get();
        return actuator.isProbe(path) || actuator.isControl(path);
    }

    private Call call(RequestSource request) {
        return new Call(requests.callers(), requests.policies().get(), request);
    }

    /** A cookie that names no session may be the same for everyone. */
    private static String credentials(RequestSource request) {
        String cookies = String.join(";", request.headers(HttpHeaders.COOKIE));
        return Objects.requireNonNullElse(request.header(HttpHeaders.AUTHORIZATION), "") + "\n"
                + (cookies.contains("SESSION") ? cookies : "");
    }

    /** Takes the spellings that {@link Settings} does, which reports any other. */
    public static final class Enabled implements Condition {
        @Override
        public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
            return isOn(context, "ratelimit.enabled", "true") && isOn(context, "ratelimit.overload.enabled", "false");
        }

        private static boolean isOn(ConditionContext context, String name, String otherwise) {
            return context.getEnvironment().getProperty(name, otherwise).strip().matches("(?i)true|yes|on");
        }
    }
}
