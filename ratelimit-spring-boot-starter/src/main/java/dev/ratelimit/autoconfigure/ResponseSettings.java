package dev.ratelimit.autoconfigure;

import dev.ratelimit.internal.rule.Setting;
import dev.ratelimit.internal.servlet.LimitHeaders;
import java.time.Duration;
import java.util.EnumSet;
import java.util.Set;

/** What responses say. */
record ResponseSettings(Set<LimitHeaders.Style> headers, long jitterMillis) {

    static ResponseSettings read(PropertyTree properties) {
        Setting setting = properties.get("response.headers", "x-ratelimit");
        Set<LimitHeaders.Style> headers = EnumSet.noneOf(LimitHeaders.Style.class);
        setting.someItems().forEach(item -> headers.add(setting.choice(item, LimitHeaders.Style.class)));
        if (headers.contains(LimitHeaders.Style.NONE) && headers.size() > 1) {
            throw setting.invalid("'none' stands alone.");
        }
        if (headers.containsAll(Set.of(LimitHeaders.Style.IETF_DRAFT_11, LimitHeaders.Style.IETF_DRAFT_12))) {
            throw setting.invalid("The two drafts use the same header names. Choose one.");
        }
        return new ResponseSettings(
                headers, properties.get("response.retry-jitter", "0s").millis(Duration.ofHours(1)));
    }
}
