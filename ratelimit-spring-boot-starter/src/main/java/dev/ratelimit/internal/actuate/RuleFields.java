package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.model.Field;
import dev.ratelimit.internal.text.Names;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.springframework.util.StringUtils;

/** The fields of a rule that a body gives. Every {@link Field} that can be changed live is taken, with no list to keep. */
record RuleFields(Map<Field, String> values) {

    private static final List<Field> LIVE = Stream.of(Field.values())
            .filter(field -> field != Field.PROGRAMMATIC)
            .toList();

    /** As a body spells them. */
    static Stream<String> names() {
        return LIVE.stream().map(RuleFields::name);
    }

    /** A query parameter that is repeated arrives as a list. */
    static RuleFields in(Map<String, Object> arguments) {
        Map<Field, String> values = new EnumMap<>(Field.class);
        for (Field field : LIVE) {
            Object value = arguments.get(name(field));
            if (value != null) {
                values.put(
                        field,
                        value instanceof List<?> list
                                ? StringUtils.collectionToCommaDelimitedString(list)
                                : value.toString());
            }
        }
        return new RuleFields(values);
    }

    private static String name(Field field) {
        return Replies.fieldName(Names.of(field));
    }
}
