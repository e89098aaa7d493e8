package dev.ratelimit.compatibility;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Cuts this module's class path down to what an application with fewer dependencies would get from Maven. */
final class Libraries {

    private static final Pattern NODE = Pattern.compile("([-+\\\\| ]*)\\(?[^:]+:([^:]+):.*");
    private static final int INDENT = 3;

    private final Map<String, Set<String>> brings = new HashMap<>();

    Libraries() throws IOException {
        List<String> ancestors = new ArrayList<>();
        for (String line : Files.readAllLines(Path.of("target/dependency-tree.txt"))) {
            Matcher node = NODE.matcher(line);
            if (node.matches()) {
                int depth = node.group(1).length() / INDENT;
                ancestors.subList(depth, ancestors.size()).clear();
                if (depth > 0) {
                    brings.computeIfAbsent(ancestors.get(depth - 1), parent -> new HashSet<>())
                            .add(node.group(2));
                }
                ancestors.add(node.group(2));
            }
        }
    }

    /** The jars of these artifacts and of all that they bring. */
    List<String> jars(Collection<String> artifacts) {
        Set<String> all = new HashSet<>();
        artifacts.forEach(artifact -> collect(artifact, all));
        return Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                // A jar is in ARTIFACT/VERSION, or in ARTIFACT/target.
                .filter(jar -> all.contains(
                        Path.of(jar).getParent().getParent().getFileName().toString()))
                .toList();
    }

    private void collect(String artifact, Set<String> all) {
        if (all.add(artifact)) {
            brings.getOrDefault(artifact, Set.of()).forEach(child -> collect(child, all));
        }
    }
}
