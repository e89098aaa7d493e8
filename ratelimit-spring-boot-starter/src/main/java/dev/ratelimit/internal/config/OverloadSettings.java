package dev.ratelimit.internal.config;

import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Setting;
import java.util.List;
import java.util.stream.Stream;

/**
 * What is set under {@code ratelimit.overload}.
 *
 * @param plans their ids, of those that go first
 */
public record OverloadSettings(
        boolean enabled, boolean shadow, Setting critical, Setting sheddable, Setting exclude, List<String> plans) {

    static OverloadSettings read(PropertyTree properties, RuleSet known) {
        Setting enabled = properties.get("overload.enabled", "false");
        Setting shadow = properties.get("overload.shadow", "false");
        Setting critical = properties.get("overload.critical", "");
        Setting sheddable = properties.get("overload.sheddable", "");
        Setting exclude = properties.get("overload.exclude", "");
        Setting plans = properties.get("overload.plans", "");
        if (enabled.layer() == Setting.Layer.DEFAULT
                && (shadow.flag()
                        || Stream.of(critical, sheddable, exclude, plans)
                                .anyMatch(setting -> !setting.items().isEmpty()))) {
            throw new InvalidSettingException(
                    "Properties under ratelimit.overload are set, but overload protection is off unless it is enabled.",
                    "Set ratelimit.overload.enabled to true, or to false if that is meant.");
        }
        return new OverloadSettings(
                enabled.flag(), shadow.flag(), critical, sheddable, exclude, ClientSettings.planIds(plans, known));
    }
}
