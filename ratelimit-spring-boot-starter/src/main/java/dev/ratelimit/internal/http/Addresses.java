package dev.ratelimit.internal.http;

import dev.ratelimit.internal.config.Settings.AddressSettings;
import dev.ratelimit.internal.key.Address;
import dev.ratelimit.internal.key.Networks;
import dev.ratelimit.internal.support.SparseLog;
import dev.ratelimit.internal.text.InvalidSettingException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds a request's address in a way that the caller cannot steer. */
final class Addresses {

    private static final String PROXIES = "ratelimit.client.trusted-proxies";

    private final AddressHeader header;
    private final Networks trustedProxies;

    private final Server server;
    private final SparseLog log = new SparseLog(Addresses.class);

    private volatile boolean warnedOfProxy;

    Addresses(AddressSettings settings, Server server) {
        header = new AddressHeader(settings.header());
        trustedProxies = settings.trustedProxies();

        this.server = server;
    }

    Address of(Arrival arrival) {
        warnOfUntrustedProxy(arrival);
        return trustedProxies.isEmpty()
                ? withoutTrustedProxies(arrival)
                : header.caller(arrival.peer(), arrival.lines(header.name()), trustedProxies);
    }

    boolean comesFromTrustedProxy(Arrival arrival) {
        warnOfUntrustedProxy(arrival);
        return trustedProxies.contains(arrival.peer());
    }

    /** Says once that a proxy seems to be missing from the list, which makes all its callers one. */
    private void warnOfUntrustedProxy(Arrival arrival) {
        if (warnedOfProxy
                || (arrival.lines(header.name()).isEmpty()
                        && (!trustedProxies.isEmpty()
                                || arrival.lines(AddressHeader.FORWARDED.name()).isEmpty()))) {
            return;
        }
        if (trustedProxies.isEmpty()) {
            if (withoutTrustedProxies(arrival).equals(arrival.peer())) {
                warnedOfProxy = true;
                log.once(
                        "forwarded",
                        "A request came with forwarded headers, but no proxy is trusted, so callers behind it share "
                                + "its address. List your proxies in {}.",
                        PROXIES);
            }
        } else if (!trustedProxies.contains(arrival.peer())) {
            warnedOfProxy = true;
            log.once(
                    "forwarded",
                    "A request from {} came with {}, which was ignored. If that address is your proxy's, add it to {}: "
                            + "until then, callers behind it share its address.",
                    arrival.peer(),
                    header.name(),
                    PROXIES);
        }
    }

    /** Logs where addresses come from, in one line. Stops start-up if the header that was named would be ignored. */
    void announce() {
        Logger startUp = LoggerFactory.getLogger(Addresses.class);
        if (trustedProxies.isEmpty() && !header.name().equalsIgnoreCase(AddressHeader.X_FORWARDED_FOR.name())) {
            throw new InvalidSettingException(
                    "ratelimit.client.address-header is set, but no proxy is trusted, so all callers behind yours would count as one.",
                    "List your proxies in " + PROXIES + ".");
        }
        if (server.forwards() && !server.isKnown()) {
            startUp.warn(
                    "{} The connection's address is what {} reports, and its forwarding may let a caller choose that. "
                            + "Set server.forward-headers-strategy to framework or none.",
                    source(),
                    server.info());
        } else {
            startUp.info(source());
        }
    }

    private String source() {
        String start = "Callers' addresses come from ";
        if (!trustedProxies.isEmpty()) {
            return start + header.name() + " on connections from " + PROXIES + ", and otherwise from the connection.";
        }
        if (!server.forwards() || !server.isKnown()) {
            return start + "the connection. Behind a proxy, set " + PROXIES + ".";
        }
        String believed = server.isTomcat()
                ? "Tomcat's forwarding, which by default believes X-Forwarded-For"
                : (server.rfc7239() ? AddressHeader.FORWARDED : AddressHeader.X_FORWARDED_FOR).name()
                        + ", because the server's forwarding is on. It is believed";
        return start + believed + " from any private address. To believe only your proxies, set " + PROXIES + ".";
    }

    /**
     * A server's forwarding means that there is a proxy. Tomcat's believes only private addresses, so its answer
     * stands. The others believe anyone, so there the header is read again as Tomcat would read it.
     */
    private Address withoutTrustedProxies(Arrival arrival) {
        Address reported = arrival.reported();
        Address socket = arrival.socket();
        // The two also differ where the application turned forwarding on in code.
        if (socket == null || (!server.forwards() && socket.equals(reported))) {
            return reported;
        }
        AddressHeader used = server.rfc7239()
                        || arrival.lines(AddressHeader.X_FORWARDED_FOR.name()).isEmpty()
                ? AddressHeader.FORWARDED
                : AddressHeader.X_FORWARDED_FOR;
        return used.caller(socket, arrival.lines(used.name()), Networks.PRIVATE);
    }
}
