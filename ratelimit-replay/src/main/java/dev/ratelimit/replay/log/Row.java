package dev.ratelimit.replay.log;

import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A line, split into its fields. */
interface Row {

    /** What CloudFront, Google Cloud and NGINX's cache log for a request that they did not pass on. */
    Set<String> NOT_PASSED_ON = Set.of(("Hit OriginShieldHit Redirect LimitExceeded CapacityExceeded ClientGeoBlocked "
                    + "FunctionGeneratedResponse InvalidRequest InvalidRequestBlocked InvalidRequestCertificate "
                    + "InvalidRequestHeader InvalidRequestMethod OriginConnectError OriginDnsError "
                    + "denied_by_security_policy redirected_by_security_policy response_from_cache HIT")
            .split(" "));

    List<String> OUTCOMES = List.of(
            "xedgedetailedresulttype",
            "xedgeresponseresulttype",
            "xedgeresulttype",
            "jsonpayloadstatusdetails",
            "upstreamcachestatus");
    List<String> UPSTREAMS = List.of("upstreamaddr", "upstreamhost", "upstreamstatus", "upstreamresponsetime");

    /** Who answered a request. */
    enum Answerer {
        SERVER,
        PROXY,
        /** The proxy, unless no line has an upstream: the log is then the server's own. */
        NO_UPSTREAM
    }

    /** The moment of a request that its line's time gives. */
    enum Moment {
        START,
        END,
        UNKNOWN
    }

    /** The name is {@link #plain}. */
    @Nullable
    String named(String name);

    /** The field that usually has this role. */
    default @Nullable String usual(Role role) {
        return first(role.usualNames);
    }

    default Answerer answerer() {
        for (String name : OUTCOMES) {
            String outcome = named(name);
            if (outcome != null && NOT_PASSED_ON.contains(outcome)) {
                return Answerer.PROXY;
            }
        }
        for (String name : UPSTREAMS) {
            if (named(name) != null) {
                return first(UPSTREAMS) == null ? Answerer.NO_UPSTREAM : Answerer.SERVER;
            }
        }
        return Answerer.SERVER;
    }

    default Moment moment() {
        return Moment.UNKNOWN;
    }

    default @Nullable String first(List<String> names) {
        for (String name : names) {
            String value = present(named(name));
            if (value != null) {
                return value;
            }
        }
        return null;
    }

    /** One spelling for {@code clientIp}, {@code client_ip} and {@code client.ip}. */
    static String plain(String name) {
        StringBuilder plain = new StringBuilder(name.length());
        for (int i = 0; i < name.length(); i++) {
            if (Character.isLetterOrDigit(name.charAt(i))) {
                plain.append(Character.toLowerCase(name.charAt(i)));
            }
        }
        return plain.toString();
    }

    /** Logs write a dash for what is missing. */
    static @Nullable String present(@Nullable String value) {
        return value == null || value.isEmpty() || value.equals("-") ? null : value;
    }
}
