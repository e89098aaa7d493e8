package dev.ratelimit.internal.support;

import java.io.IOException;
import java.io.InputStream;
import java.util.Optional;
import java.util.Properties;

/** The versions of the libraries on the class path. */
public final class Releases {
    private Releases() {}

    /** Empty if repackaging dropped Maven's file. The manifest will not do: in a shaded jar it is the application's. */
    public static Optional<String> of(Class<?> member, String group, String artifact) {
        Properties build = new Properties();
        try (InputStream file =
                member.getResourceAsStream("/META-INF/maven/" + group + "/" + artifact + "/pom.properties")) {
            if (file != null) {
                build.load(file);
            }
            return Optional.ofNullable(build.getProperty("version"));
        } catch (IOException e) {
            return Optional.empty();
        }
    }
}
