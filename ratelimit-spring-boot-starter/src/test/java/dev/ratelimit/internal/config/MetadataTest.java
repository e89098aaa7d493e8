package dev.ratelimit.internal.config;

import static dev.ratelimit.internal.config.Typed.meaning;
import static dev.ratelimit.internal.config.Typed.properties;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.internal.model.RuleSpec.Field;
import dev.ratelimit.internal.text.Names;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The metadata and the manual are written by hand, so they are held to what the code reads. */
class MetadataTest {

    private static final JsonNode METADATA =
            JsonMapper.shared().readTree(Path.of("src/main/resources/META-INF/spring-configuration-metadata.json"));

    @Test
    void describesExactlyThePropertiesThatAreRead() {
        assertThat(all("properties").filter(property -> !isMap(property)).map(MetadataTest::name))
                .containsExactlyInAnyOrderElementsOf(lookedFor());
        assertThat(all("properties"))
                .allSatisfy(property ->
                        assertThat(property.path("description").asString()).endsWith("."));
    }

    @Test
    void mapsAreTheSectionsWhoseNamesAreFree() {
        assertThat(all("properties").filter(MetadataTest::isMap).map(MetadataTest::name))
                .containsExactlyInAnyOrder(
                        "ratelimit.plans", "ratelimit.rules", "ratelimit.plan-extends", "ratelimit.client.members");
        assertThat(all("properties").map(property -> property.path("type").asString()))
                .contains("java.util.Map<java.lang.String," + RuleProperties.class.getName() + ">");
    }

    @Test
    void ruleTypeHasEveryFieldAndThePlans() {
        assertThat(Stream.of(RuleProperties.class.getRecordComponents())
                        .map(field -> field.getName().replaceAll("[A-Z]", "-$0").toLowerCase(Locale.ROOT)))
                .containsExactlyInAnyOrderElementsOf(
                        Stream.concat(Stream.of(Field.values()).map(Names::of), Stream.of("plans"))
                                .toList());
    }

    @Test
    void statedDefaultsAreTheRealOnes() {
        assertThat(all("properties").filter(property -> property.has("defaultValue")))
                .isNotEmpty()
                .allSatisfy(property -> {
                    JsonNode value = property.get("defaultValue");
                    String text = (value.isArray() ? value.get(0) : value).asString();
                    assertThat(meaning(properties(name(property) + "=" + text))).isEqualTo(meaning());
                });
    }

    @Test
    void everySuggestedValueIsAccepted() {
        assertThat(all("hints")).isNotEmpty().allSatisfy(hint -> {
            for (String value : values(hint)) {
                String line = name(hint).endsWith(".keys")
                        ? name(hint).replace(".keys", "." + value) + "=1/s"
                        : name(hint) + "=" + value;
                assertThatNoException()
                        .as(line)
                        .isThrownBy(() -> meaning(properties(line, "ratelimit.client.trusted-proxies=10.0.0.0/8")));
            }
        });
    }

    @Test
    void closedListsOfSuggestionsAreComplete() {
        assertThat(all("hints").filter(hint -> !hint.has("providers")))
                .isNotEmpty()
                .allSatisfy(hint -> assertThatThrownBy(() -> meaning(properties(name(hint) + "=nonsense")))
                        .hasMessageEndingWith("Use one of: " + String.join(", ", values(hint)) + "."));
    }

    @Test
    void manualListsEveryPropertyAndField() throws IOException {
        assertThat(Files.readString(Path.of("../docs/reference.md")))
                .contains(Stream.concat(
                                lookedFor().stream().map(name -> name.substring("ratelimit.".length())),
                                Stream.of(Field.values()).map(Names::of))
                        .map(name -> "| `" + name + "` |")
                        .toList());
    }

    private static Set<String> lookedFor() {
        PropertyTree tree = new PropertyTree(Typed.environment());
        Settings.read(tree, "application");
        return tree.lookedFor();
    }

    private static Stream<JsonNode> all(String section) {
        return METADATA.get(section).valueStream();
    }

    private static List<String> values(JsonNode hint) {
        return hint.get("values")
                .valueStream()
                .map(value -> value.get("value").asString())
                .collect(Collectors.toList());
    }

    private static String name(JsonNode entry) {
        return entry.get("name").asString();
    }

    private static boolean isMap(JsonNode property) {
        return property.get("type").asString().startsWith("java.util.Map");
    }
}
