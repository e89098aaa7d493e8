package dev.ratelimit.internal.backend.postgres;

import dev.ratelimit.internal.live.RestoringOverrides;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.support.Notices;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Live entries, one row each. The field {@code revision} has the version, and {@code write:N} what each write changed. */
final class PostgresOverrides extends RestoringOverrides {

    private static final String VERSION = "revision";
    private static final int WRITES_KEPT = 100;

    private final Background background;
    private final Notices notices;
    private final String key;

    private record Version(String epoch, long revision, String stamp) {
        static final Version EMPTY = new Version("", 0, "");

        static Version parse(String text) {
            if (text.isEmpty()) {
                return EMPTY;
            } else if (!text.matches("[\\w-]+:\\d{1,18}:[\\w-]*")) {
                throw new StoreException(
                        StoreException.Kind.ERROR, "the live entries have a revision that this release cannot read");
            }
            String[] parts = text.split(":", -1);
            return new Version(parts[0], Long.parseLong(parts[1]), parts[2]);
        }

        Version next(String newStamp) {
            return new Version(epoch.isEmpty() ? newStamp : epoch, revision + 1, newStamp);
        }

        @Override
        public String toString() {
            return epoch.isEmpty() ? "" : epoch + ":" + revision + ":" + stamp;
        }
    }

    PostgresOverrides(Background background, Notices notices, String prefix) {
        this.background = background;
        this.notices = notices;
        key = prefix + ":live";
    }

    @Override
    public String name() {
        return "PostgreSQL";
    }

    @Override
    protected Optional<Update> fetch(String knownVersion) {
        return background.call(transaction -> {
            Hash hash = new Hash(transaction, key);
            if (hash.value(VERSION).equals(knownVersion)) {
                return Optional.of(new Update(knownVersion, false, Map.of()));
            }
            Version stored = lock(hash);
            Version known = Version.parse(knownVersion);
            return isLost(hash, stored, known)
                    ? Optional.empty()
                    : Optional.of(changes(hash, stored, known).orElseGet(() -> everything(hash)));
        });
    }

    /** Entries that an operator has begun anew stay, and gain the rest. Any others become the copy, version and all. */
    @Override
    protected Update restore(String knownVersion, String stamp, Map<String, String> fields) {
        return background.call(transaction -> {
            Hash hash = new Hash(transaction, key);
            Version stored = lock(hash);
            Version known = Version.parse(knownVersion);
            if (isLost(hash, stored, known)) {
                boolean anew = stored.revision > 0 && !stored.epoch.equals(known.epoch);
                Map<String, String> texts = new HashMap<>(fields);
                Set<String> present = hash.all().keySet();
                if (anew) {
                    texts.keySet().removeAll(present);
                    texts.put("restored:" + known.epoch, Long.toString(known.revision));
                } else {
                    hash.remove(present);
                }
                // The star stands for fields that are not listed, and has those who come by this write read everything.
                save(hash, anew ? stored.next(stamp) : known, texts, "*");
            }
            return everything(hash);
        });
    }

    @Override
    protected Optional<String> store(String knownVersion, String stamp, Map<String, String> texts) {
        return background.call(transaction -> {
            Hash hash = new Hash(transaction, key);
            Version stored = lock(hash);
            if (!stored.toString().equals(knownVersion)) {
                return Optional.empty();
            }
            save(hash, stored.next(stamp), texts, String.join(" ", texts.keySet()));
            return Optional.of(stored.next(stamp).toString());
        });
    }

    @Override
    protected void announce() {
        notices.send(CHANGED, "");
    }

    private static Version lock(Hash hash) {
        hash.transaction().lock(List.of(hash.key()));
        return Version.parse(hash.value(VERSION));
    }

    private static boolean isLost(Hash hash, Version stored, Version known) {
        if (stored.epoch.equals(known.epoch)) {
            return stored.revision < known.revision;
        }
        String restored = hash.value("restored:" + known.epoch);
        return (restored.matches("\\d{1,18}") ? Long.parseLong(restored) : 0) < known.revision;
    }

    /** Empty unless the writes that are kept lead from the known version to the stored one. */
    private static Optional<Update> changes(Hash hash, Version stored, Version known) {
        long behind = stored.revision - known.revision;
        if (!stored.epoch.equals(known.epoch) || behind <= 0 || behind >= WRITES_KEPT) {
            return Optional.empty();
        }
        Map<String, Hash.Row> writes = new HashMap<>(hash.get(LongStream.rangeClosed(known.revision, stored.revision)
                .mapToObj(revision -> "write:" + revision)
                .toList()));
        Hash.Row seen = writes.remove("write:" + known.revision);
        Map<String, String> texts = new HashMap<>();
        writes.values()
                .forEach(write -> Stream.of(write.value().split(" ")).skip(1).forEach(field -> texts.put(field, "")));
        if (seen == null
                || !seen.value().startsWith(known.stamp + " ")
                || writes.size() < behind
                || texts.containsKey("*")) {
            return Optional.empty();
        }
        hash.get(texts.keySet()).forEach((field, row) -> texts.put(field, row.value()));
        return Optional.of(new Update(stored.toString(), false, texts));
    }

    private static Update everything(Hash hash) {
        Map<String, String> texts = new HashMap<>();
        hash.all().forEach((field, row) -> texts.put(field, row.value()));
        return new Update(texts.getOrDefault(VERSION, ""), true, texts);
    }

    private static void save(Hash hash, Version version, Map<String, String> texts, String written) {
        Map<String, Hash.Row> rows = new HashMap<>();
        List<String> removed = new ArrayList<>(List.of("write:" + (version.revision - WRITES_KEPT)));
        Map<String, String> all = new HashMap<>(texts);
        all.put(VERSION, version.toString());
        all.put("write:" + version.revision, version.stamp + " " + written);
        all.forEach((field, text) -> {
            if (text.isEmpty()) {
                removed.add(field);
            } else {
                rows.put(field, new Hash.Row(text, 0, Hash.FOREVER));
            }
        });
        hash.remove(removed);
        hash.put(rows);
        hash.transaction().makeDurable();
    }
}
