package dev.ratelimit.promises;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** No released property is dropped or renamed. {@code MetadataTest} holds the metadata to what the code reads. */
class PropertyNamesTest {

    private static final Pattern MAP_OF_OUR_TYPE = Pattern.compile(",(dev\\.ratelimit\\.[\\w.]+)>$");

    @Test
    void everyReleasedPropertyIsStillThere() throws ClassNotFoundException {
        List<String> names = new ArrayList<>();
        Path metadata = Path.of("src/main/resources/META-INF/spring-configuration-metadata.json");
        for (JsonNode property : JsonMapper.shared().readTree(metadata).get("properties")) {
            String name = property.get("name").asString();
            names.add(name);
            Matcher map = MAP_OF_OUR_TYPE.matcher(property.get("type").asString());
            if (map.find()) {
                for (var field : Class.forName(map.group(1)).getRecordComponents()) {
                    names.add(name + ".*."
                            + field.getName().replaceAll("[A-Z]", "-$0").toLowerCase(Locale.ROOT));
                }
            }
        }

        assertThat(names).containsAll(Released.lines("0.2.0/property-names.txt"));
    }
}
