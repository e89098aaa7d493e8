package dev.ratelimit.replay.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.internal.caller.ClientOptions;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.config.StoreSettings;
import dev.ratelimit.internal.http.Server;
import dev.ratelimit.internal.key.Networks;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.model.RuleSpec;
import dev.ratelimit.internal.model.Term;
import dev.ratelimit.internal.route.Patterns;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Setting;
import dev.ratelimit.replay.log.AccessLog;
import dev.ratelimit.replay.log.Part;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.config.ConfigDataEnvironmentPostProcessor;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.PropertySource;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.io.DefaultResourceLoader;
import org.springframework.web.util.pattern.PathPattern;
import org.springframework.web.util.pattern.PathPatternParser;

/**
 * An application's configuration, read as the application reads it.
 *
 * @param proxies whose forwarded addresses are believed
 * @param basePath what the server takes off a path before rules see it
 * @param probes the paths of health probes, which are never counted
 */
public record Configuration(
        String file, Settings settings, RuleSet rules, Networks proxies, String basePath, PathPattern probes) {

    // With none at all, the file could activate its own.
    private static final String NO_PROFILE = "no-such-profile";

    public static Configuration load(Path file, List<String> profiles) {
        AccessLog.checkReadable(file);
        String name = Setting.oneLine(file.toString());
        if (!name.matches(".*\\.(?:ya?ml|properties)")) {
            throw new InvalidSettingException(
                    name + " is not a configuration file.",
                    "Its name must end in .yml, .yaml or .properties, in lower case.");
        }
        String text = "";
        try {
            text = new String(Files.readAllBytes(file), UTF_8);
            // Spring would read such a file, and leave a zero between the letters of each value.
            if (name.endsWith(".properties") && text.contains("\0")) {
                throw new CharacterCodingException();
            }
            return of(name, environment(file.toAbsolutePath(), profiles));
        } catch (InvalidSettingException e) {
            throw new InvalidSettingException(name + ": " + e.problem(), e.action() + noBreakSpace(text));
        } catch (IOException | RuntimeException e) {
            throw new InvalidSettingException(name + " cannot be loaded:", why(e) + noBreakSpace(text));
        }
    }

    /** Whether the profile brings a file or a document in, or keeps one out, alone or beside the others. */
    public static boolean knows(Path file, String profile, List<String> profiles) {
        List<String> without = profiles.stream()
                .map(each -> each.equals(profile) ? NO_PROFILE : each)
                .toList();
        return profile.equals("default")
                || file.toString().matches(".*-" + Pattern.quote(profile) + "\\.\\w+")
                || differ(file, profiles, without)
                || differ(file, List.of(profile), List.of(NO_PROFILE));
    }

    /** The rules that requests meet. */
    public List<Rule> pathRules() {
        return rules.rules().stream()
                .filter(rule -> rule.hasPath() && rule.enabled())
                .toList();
    }

    /** The same, with these layers on top of their rules. */
    public Configuration with(List<RuleSpec> layers) {
        RuleSet changed = settings.rules().compiler(List.of()).overlay(rules, List.of(), layers);
        return new Configuration(file, settings, changed, proxies, basePath, probes);
    }

    /** What the rules read from a request, apart from its address and path. */
    public Stream<Part> parts() {
        Stream<Part> ofTerms = terms().flatMap(term -> Stream.ofNullable(Part.of(term)));
        return Stream.of(keys().map(Part::of), ofTerms, Stream.of(forwarded(), plan(), account()))
                .flatMap(parts -> parts);
    }

    Stream<Term> terms() {
        return pathRules().stream().flatMap(rule -> rule.condition().terms());
    }

    Stream<KeyPart> keys() {
        return Stream.concat(Stream.of(clients().key()), pathRules().stream().flatMap(rule -> rule.key().stream()))
                .filter(Configuration::isInLog);
    }

    ClientOptions clients() {
        return settings.client().clients();
    }

    Part forwarded() {
        return Part.forwarded(settings.addresses().header());
    }

    Part plan() {
        return Part.plan(header(clients().planFrom()));
    }

    Part account() {
        return Part.account(header(clients().accountFrom()));
    }

    private static boolean differ(Path file, List<String> profiles, List<String> others) {
        try {
            return !sources(file, profiles).equals(sources(file, others));
        } catch (IOException | RuntimeException e) {
            // Either the profile is needed, or loading will say what is wrong.
            return true;
        }
    }

    private static List<String> sources(Path file, List<String> profiles) throws IOException {
        return environment(file.toAbsolutePath(), profiles).getPropertySources().stream()
                .map(PropertySource::getName)
                .toList();
    }

    private static String header(ClientOptions.@Nullable NameSource source) {
        return source != null && source.kind() == ClientOptions.NameSource.Kind.HEADER ? source.name() : "";
    }

    private static String why(Exception failure) {
        Throwable cause = NestedExceptionUtils.getMostSpecificCause(failure);
        if (cause instanceof CharacterCodingException) {
            return "It, or a file that it brings in, has another encoding. Save it as UTF-8.";
        }
        // Indented lines quote the file, which may hold passwords.
        String why = String.valueOf(cause.getMessage()).replaceAll("(?m)^ {4}.*", "");
        return Setting.oneLine(why.strip().replaceAll("\\s+", " "));
    }

    /** Text copied from a page has them. An editor does not show them, and a parser's message does not name them. */
    private static String noBreakSpace(String text) {
        int at = text.indexOf('\u00a0');
        return at < 0
                ? ""
                : " Line " + text.substring(0, at + 1).lines().count()
                        + " has a no-break space. Type a plain one there.";
    }

    private static boolean isInLog(KeyPart part) {
        return switch (part.source()) {
            case PRINCIPAL, HEADER, PARAM, CLAIM, BEAN -> true;
            case CLIENT, ACCOUNT, IP, SUBNET, GLOBAL, PATH, EXPRESSION -> false;
        };
    }

    private static Configuration of(String name, StandardEnvironment environment) {
        Settings settings = Settings.read(environment);
        RuleSet rules = settings.rules().compile(List.of(Patterns::check));
        Networks listed = settings.addresses().trustedProxies();
        Configuration configuration = new Configuration(
                name,
                settings,
                rules,
                listed.isEmpty() && Server.of("Apache Tomcat", environment).forwards() ? Networks.PRIVATE : listed,
                path(environment, "server.servlet.context-path", "") + path(environment, "spring.mvc.servlet.path", ""),
                PathPatternParser.defaultInstance.parse(
                        path(environment, "management.endpoints.web.base-path", "/actuator") + "/health/**"));
        if (configuration.pathRules().isEmpty()) {
            throw new InvalidSettingException(
                    "No rule under ratelimit.rules has a path and is enabled, so there is nothing to replay.",
                    "Give a rule a path, or choose the profile that has the rules with --profile.");
        }
        return configuration;
    }

    private static StandardEnvironment environment(Path file, List<String> profiles) throws IOException {
        StandardEnvironment environment = new StandardEnvironment();
        Map<String, Object> own = new HashMap<>();
        StoreSettings.CONNECTIONS.forEach(name -> own.put(name, ""));
        own.put(
                "spring.config.location",
                "file:"
                        + file.toUri()
                                .getRawPath()
                                .replace(",", "%2C")
                                .replace(";", "%3B")
                                .replace("*", "%2A"));
        if (!profiles.isEmpty()) {
            own.put("spring.profiles.active", String.join(",", profiles));
        }
        environment.getPropertySources().addFirst(new MapPropertySource("replay", own));
        // In a source tree, what the file imports from the class path lies beside it.
        URL[] beside = {Objects.requireNonNull(file.getParent()).toUri().toURL()};
        try (URLClassLoader classPath = new URLClassLoader(beside, Configuration.class.getClassLoader())) {
            ConfigDataEnvironmentPostProcessor.applyTo(
                    environment, new DefaultResourceLoader(classPath), null, List.of());
        }
        return environment;
    }

    private static String path(StandardEnvironment environment, String property, String otherwise) {
        return environment.getProperty(property, otherwise).strip().replaceFirst("/$", "");
    }
}
