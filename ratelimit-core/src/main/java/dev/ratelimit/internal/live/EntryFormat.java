package dev.ratelimit.internal.live;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Networks;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Entries as they are stored: form-encoded, as in {@code limit=100%2Fmin&name=api}. */
public final class EntryFormat {

    private static final int LONGEST = 8192;

    /** The fields that say what an entry is about. The others say what it does. */
    public static final Set<String> IDENTIFYING = Set.of("name", "created", "label", "folded");

    private EntryFormat() {}

    static String encode(Map<String, String> values) {
        return new TreeMap<>(values)
                .entrySet().stream()
                        .map(pair -> pair.getKey() + "=" + URLEncoder.encode(pair.getValue(), UTF_8))
                        .collect(Collectors.joining("&"));
    }

    /** What the layers say; null if there are none. Values that cannot be used are {@link Entry.Damaged}. */
    static @Nullable Entry decode(Kind kind, String id, Layers layers) {
        if (layers.isEmpty()) {
            return null;
        }
        Map<String, String> values = layers.values();
        try {
            checkLength(encode(values));
            if ((kind == Kind.ASSIGNMENT || kind == Kind.BAN) && Digest.ofHandle(id) == null) {
                throw new InvalidSettingException("It is not stored under a client's handle.", "Delete it in Redis.");
            }
            return switch (kind) {
                case RULE -> rule(id, values);
                case PLAN -> new Entry.PlanOverride(name(id, values), values.get("limit"), values.get("extends"));
                case ASSIGNMENT ->
                    new Entry.ClientPlan(new Policy.Assignment(
                            setting(values, "label").text(),
                            setting(values, "plan").text()));
                case BAN ->
                    new Entry.ClientBan(new Policy.Ban(
                            setting(values, "label").text(),
                            setting(values, "until").number(0, Long.MAX_VALUE),
                            Digest.ofHandle(values.getOrDefault("folded", ""))));
                case NETWORK_BAN ->
                    new Entry.NetworkBan(block(id), setting(values, "until").number(0, Long.MAX_VALUE));
                case SWITCHES -> new Entry.FleetSwitches(Switches.checked(values));
            };
        } catch (InvalidSettingException e) {
            return Entry.Damaged.by(e, values);
        }
    }

    static Setting setting(Map<String, String> values, String key) {
        return new Setting(
                "The field '" + Setting.printable(key) + "'", Setting.Layer.LIVE, values.getOrDefault(key, ""));
    }

    static void checkLength(String text) {
        if (text.length() > LONGEST) {
            throw new InvalidSettingException(
                    "The override is too long.", "It can be at most " + LONGEST + " bytes, encoded.");
        }
    }

    static Map<String, String> pairs(String text) {
        Map<String, String> values = new TreeMap<>();
        try {
            for (String pair : text.split("&", -1)) {
                int equals = pair.indexOf('=');
                values.put(pair.substring(0, equals), URLDecoder.decode(pair.substring(equals + 1), UTF_8));
            }
        } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
            throw new InvalidSettingException("The stored text is not form-encoded.", "Set it again, or delete it.");
        }
        return values;
    }

    private static Networks.Block block(String id) {
        Networks.Block block = Networks.Block.parse(id);
        if (block == null || !block.toString().equals(id)) {
            throw new InvalidSettingException("It is not stored under a CIDR block.", "Delete it in Redis.");
        }
        return block;
    }

    private static Entry rule(String id, Map<String, String> values) {
        Map<String, String> settings = new TreeMap<>(values);
        settings.keySet().removeAll(IDENTIFYING);
        if (values.containsKey("created") && !values.containsKey("path")) {
            throw new InvalidSettingException(
                    "The rule was created live, and has no path.", "Give it one, or delete the rule.");
        }
        return new Entry.RuleOverride(name(id, values), values.containsKey("created"), settings);
    }

    /** Under any other name, an entry would change a rule or plan that is not its own. */
    private static String name(String id, Map<String, String> values) {
        Setting name = setting(values, "name");
        if (!Names.id(name.text()).equals(Names.id(id))) {
            throw name.invalid("Use the name that it is stored under.");
        }
        return Names.checked(name.text(), "The entry");
    }
}
