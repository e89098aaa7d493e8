package dev.ratelimit.internal.redis;

import dev.ratelimit.internal.text.InvalidSettingException;
import java.io.IOException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.redisson.api.RedissonClient;
import org.springframework.core.io.ClassPathResource;
import org.springframework.core.io.support.PropertiesLoaderUtils;

/** An application's own, older Redisson replaces the starter's in its build, and would fail only once requests came. */
final class RedissonVersion {

    private static final int MAJOR = 4;
    private static final int MINOR = 8;
    private static final Pattern NUMBERS = Pattern.compile("(\\d+)\\.(\\d+)");

    private RedissonVersion() {}

    static void check() {
        String version = onClassPath();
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

    /** Empty if repackaging dropped the file. The manifest will not do: in a shaded jar it is the application's. */
    private static String onClassPath() {
        try {
            return PropertiesLoaderUtils.loadProperties(new ClassPathResource(
                            "/META-INF/maven/org.redisson/redisson/pom.properties", RedissonClient.class))
                    .getProperty("version", "");
        } catch (IOException e) {
            return "";
        }
    }
}
