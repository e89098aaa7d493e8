package dev.ratelimit.replay.run;

import dev.ratelimit.internal.caller.CallSource;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.caller.Conditions;
import dev.ratelimit.internal.engine.Request.Route;
import dev.ratelimit.internal.http.AddressHeader;
import dev.ratelimit.internal.http.usage.UsagePath;
import dev.ratelimit.internal.key.Address;
import dev.ratelimit.internal.model.Condition;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.model.Term;
import dev.ratelimit.internal.offline.OfflineLimiter;
import dev.ratelimit.internal.route.Routes;
import dev.ratelimit.replay.log.Part;
import dev.ratelimit.replay.log.Request;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.PathContainer;
import org.springframework.web.util.pattern.PathPatternParser;

/** Says what a line of the log is, as the filter does for a request. */
final class Arrivals {

    private final Configuration configuration;
    private final OfflineLimiter limiter;
    private final Gaps gaps;
    private final Routes routes;
    private final AddressHeader header;
    private final Map<KeyPart, Integer> keys = new HashMap<>();
    private final Map<Term, Integer> terms = new HashMap<>();
    private final int forwarded;
    private final int plan;
    private final int account;

    /** A line that the server answered before any filter has no arrival. */
    record Arrival(dev.ratelimit.internal.engine.Request limited, boolean blocked, List<RuleCharge> charges) {}

    Arrivals(Configuration configuration, List<Part> parts, OfflineLimiter limiter, Gaps gaps) {
        this.configuration = configuration;
        this.limiter = limiter;
        this.gaps = gaps;
        routes = new Routes(
                configuration.rules(), PathPatternParser.defaultInstance, UsagePath.of(configuration.settings()));
        header = new AddressHeader(configuration.settings().addresses().header());
        forwarded = parts.indexOf(configuration.forwarded());
        plan = parts.indexOf(configuration.plan());
        account = parts.indexOf(configuration.account());
        configuration.keys().forEach(key -> keys.put(key, parts.indexOf(Part.of(key))));
        configuration
                .terms()
                .filter(term -> Part.of(term) != null)
                .forEach(term -> terms.put(term, parts.indexOf(Part.of(term))));
    }

    @Nullable
    Arrival of(Request request) {
        Source source = new Source(request, address(request));
        PathContainer path = path(request);
        if (path == null) {
            return null;
        }
        boolean meetsNoRule = source.isBlocked() || isExempt(request, source.address(), path);
        List<Routes.Match> matches = meetsNoRule ? List.of() : routes.match(path, request.method());
        var limited = limiter.request(source, new Route(path.value(), request.method(), matches), meetsNoRule);
        List<RuleCharge> charges = new ArrayList<>(matches.size());
        for (Routes.Match match : matches) {
            noteTerms(match.rule(), request);
            if (Conditions.test(limited.call(), match.rule()) != Condition.Truth.NO
                    && !(match.rule().isWaivable()
                            && limited.call().mayBeExempt()
                            && limited.call().isExempt())) {
                charges.add(limited.charge(match, true));
                noteMissingParts(match.rule(), request);
            }
        }
        if (!meetsNoRule) {
            gaps.sawRequest(request, !matches.isEmpty());
        }
        return new Arrival(limited, source.isBlocked(), charges);
    }

    private Address address(Request request) {
        String hops = request.values().get(forwarded);
        boolean fromProxy = configuration.proxies().contains(request.peer());
        gaps.count(Gaps.Kind.UNTRUSTED_PROXY, !fromProxy && !hops.isEmpty());
        gaps.count(Gaps.Kind.NO_FORWARDED, fromProxy && hops.isEmpty());
        return header.caller(request.peer(), hops, configuration.proxies());
    }

    /** Null if the server answers the request before any filter. */
    private @Nullable PathContainer path(Request request) {
        String base = configuration.basePath();
        String path = request.path();
        if (!base.isEmpty() && !path.equals(base) && !path.startsWith(base + "/")) {
            gaps.count(Gaps.Kind.OUTSIDE, true);
            return null;
        }
        try {
            return PathContainer.parsePath(path.substring(base.length()));
        } catch (IllegalArgumentException badEscape) {
            return null;
        }
    }

    private boolean isExempt(Request request, Address address, PathContainer path) {
        String method = request.method();
        boolean probe = (method.equals("GET") || method.equals("HEAD"))
                && configuration.probes().matches(path);
        boolean free = (probe || method.equals("OPTIONS"))
                && value(configuration.clients().key(), request) == null;
        gaps.count(Gaps.Kind.PREFLIGHT, free && !probe);
        return free || configuration.settings().addresses().exempt().contains(address);
    }

    private void noteMissingParts(Rule rule, Request request) {
        for (KeyPart written : rule.key()) {
            boolean noAccount = written.equals(KeyPart.ACCOUNT)
                    && request.values().get(account).isBlank();
            if (noAccount) {
                gaps.missedAccount(rule);
            }
            KeyPart part = noAccount || written.equals(KeyPart.CLIENT)
                    ? configuration.clients().key()
                    : written;
            if (keys.containsKey(part) && value(part, request) == null) {
                gaps.missedKey(rule, part);
            }
        }
        if (rule.dependsOnPlan() && request.values().get(plan).isEmpty()) {
            gaps.missedPlan(rule);
        }
    }

    private void noteTerms(Rule rule, Request request) {
        if (!rule.condition().isNone()) {
            rule.condition()
                    .terms()
                    .forEach(term -> gaps.sawTerm(
                            rule,
                            term,
                            switch (term.kind()) {
                                case IP -> true;
                                case ANONYMOUS ->
                                    !keys.containsKey(configuration.clients().key())
                                            || value(configuration.clients().key(), request) != null;
                                case PLAN -> !request.values().get(plan).isEmpty();
                                default -> !value(term, request).isBlank();
                            }));
        }
    }

    private String value(Term term, Request request) {
        Integer index = terms.get(term);
        return index == null ? "" : request.values().get(index);
    }

    private @Nullable String value(KeyPart part, Request request) {
        Integer index = keys.get(part);
        return index == null || request.values().get(index).isBlank()
                ? null
                : request.values().get(index);
    }

    private final class Source implements CallSource {

        private final Request request;
        private final Address address;

        Source(Request request, Address address) {
            this.request = request;
            this.address = address;
        }

        @Override
        public Credentials credentials() {
            String named = request.values().get(plan);
            return new Credentials(
                    limiter.callers().idKey(value(configuration.clients().key(), request)),
                    named.isEmpty() ? List.of() : List.of(named.split(" *, *")),
                    false,
                    Callers.accountKey(List.of(request.values().get(account))));
        }

        @Override
        public Address address() {
            return address;
        }

        @Override
        public List<String> values(Term term) {
            String logged = value(term, request);
            return switch (term.kind()) {
                case AUTHORITY, CLAIM -> List.of(logged.split(" *, *"));
                case HOST -> List.of(logged.replaceFirst(":\\d+$", ""));
                default -> List.of(logged);
            };
        }

        @Override
        public boolean isBlocked() {
            return configuration.settings().addresses().blocked().contains(address);
        }

        @Override
        public @Nullable String read(KeyPart part, Rule rule) {
            return value(part, request);
        }
    }
}
