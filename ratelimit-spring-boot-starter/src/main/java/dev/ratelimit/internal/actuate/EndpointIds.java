package dev.ratelimit.internal.actuate;

import java.util.List;

/** The last segments of the endpoints' paths. */
final class EndpointIds {

    static final String RULES = "ratelimit";
    static final String CLIENTS = "ratelimitclients";
    static final String DASHBOARD = "ratelimitui";

    /** Those that answer in JSON and take changes. */
    static final List<String> API = List.of(RULES, CLIENTS);

    private EndpointIds() {}

    static final List<String> ALL = List.of(RULES, CLIENTS, DASHBOARD);
}
