package dev.ratelimit.internal.redis;

import dev.ratelimit.internal.support.Releases;
import dev.ratelimit.internal.text.InvalidSettingException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.redisson.api.RedissonClient;

/** An application's own, older Redisson replaces the starter's in its build, and would fail only once requests came. */
public final class RedissonVersion {

    private static final int MAJOR = 4;
    private static final int MINOR = 8;
    private static final Pattern NUMBERS = Pattern.compile("(\\d+)\\.(\\d+)");

    private RedissonVersion() {}

    public static void check() {
        String version =
                Releases.of(RedissonClient.class, "org.redisson", "redisson").orElse("");
        Matcher numbers = NUMBERS.matcher(version);
        if (!numbers.lookingAt()) {
            return;
        }
        int major = Integer.parseInt(numbers.group(1));
        if (major < MAJOR || (major == MAJOR && Integer.parseInt(numbers.group(2)) < MINOR)) {
            throw new InvalidSettingException(
                    "Redisson " + version + " is on the class path, and ratelimit needs " + MAJOR + "." + MINOR
                            + " or later.",
                    "Upgrade org.redisson:redisson, and redisson-spring-boot-starter if you use it, or set "
                            + "ratelimit.store=memory.");
        }
    }
}
