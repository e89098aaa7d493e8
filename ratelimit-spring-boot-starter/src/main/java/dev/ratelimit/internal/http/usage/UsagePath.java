package dev.ratelimit.internal.http.usage;

import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.route.Routes;
import dev.ratelimit.internal.text.Setting;
import org.springframework.http.server.PathContainer;
import org.springframework.web.util.pattern.PathPattern;
import org.springframework.web.util.pattern.PathPatternParser;

/**
 * Lets a request for usage off every quota. Rules that count failures or addresses still meet it, or it would be a place
 * to guess passwords and API keys without limit.
 */
public final class UsagePath implements Routes.Waiver {

    private final PathPattern pattern;
    private final KeyPart clientKey;

    private UsagePath(String path, KeyPart clientKey) {
        pattern = PathPatternParser.defaultInstance.parse(path);
        this.clientKey = clientKey;
    }

    public static Routes.Waiver of(Settings settings) {
        Setting path = settings.response().usagePath();
        return path == null
                ? Routes.Waiver.NONE
                : new UsagePath(path.text(), settings.client().clients().key());
    }

    public static boolean reads(String method) {
        return method.equals("GET") || method.equals("HEAD");
    }

    @Override
    public boolean waives(Rule rule, PathContainer path, String method) {
        return reads(method) && pattern.matches(path) && !isGuard(rule);
    }

    private boolean isGuard(Rule rule) {
        return rule.count() == Rule.Count.FAILURES
                || rule.key().stream().allMatch(part -> part.isAddress() && !part.equals(clientKey));
    }
}
