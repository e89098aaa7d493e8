package dev.ratelimit.internal.http;

import java.util.Objects;
import java.util.stream.Stream;
import org.springframework.boot.cloud.CloudPlatform;
import org.springframework.core.env.Environment;
import org.springframework.util.StringUtils;

/**
 * The web server, and what Boot has told it to do with forwarded headers.
 *
 * @param info its name and version
 * @param forwards whether it replaces the address of a request with one from a header
 * @param rfc7239 whether it was told that this header is {@code Forwarded}
 */
public record Server(String info, boolean forwards, boolean rfc7239) {

    public static final String NETTY = "Reactor Netty";

    private static final String FORWARDED = "server.request.header.forwarded.";
    private static final String TOMCAT = "Apache Tomcat";

    public static Server of(String info, Environment environment) {
        String strategy = environment.getProperty(
                FORWARDED + "strategy", environment.getProperty("server.forward-headers-strategy", ""));
        CloudPlatform platform = Objects.requireNonNullElse(CloudPlatform.getActive(environment), CloudPlatform.NONE);
        boolean forwards = strategy.isBlank()
                ? platform != CloudPlatform.NONE && platform.isUsingForwardHeaders()
                : strategy.strip().matches("(?i)native|web[-_]?server");
        boolean valve = info.startsWith(TOMCAT)
                && Stream.of("remote-ip-header", "protocol-header")
                        .anyMatch(
                                name -> StringUtils.hasText(environment.getProperty("server.tomcat.remoteip." + name)));
        return new Server(
                info,
                forwards || valve,
                environment.getProperty(FORWARDED + "naming", "").contains("7239"));
    }

    public boolean isTomcat() {
        return info.startsWith(TOMCAT);
    }

    /** Whether {@link Arrival} can see past its forwarding. */
    boolean isKnown() {
        return isTomcat() || info.startsWith("jetty") || info.startsWith("Undertow") || info.equals(NETTY);
    }
}
