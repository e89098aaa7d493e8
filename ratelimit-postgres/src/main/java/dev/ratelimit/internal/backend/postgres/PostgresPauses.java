package dev.ratelimit.internal.backend.postgres;

import dev.ratelimit.internal.pause.PauseStore;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** Pauses, each a row that expires when it ends. The row {@code epoch} lasts as long as any of them. */
record PostgresPauses(Background background, String key) implements PauseStore {

    private static final String EPOCH = "epoch";

    @Override
    public String name() {
        return "PostgreSQL";
    }

    @Override
    public boolean isEmpty() {
        return background.call(
                transaction -> new Hash(transaction, key).value(EPOCH).isEmpty());
    }

    @Override
    public Snapshot exchange(Map<String, Long> millisByName) {
        return background.call(transaction -> {
            Hash hash = new Hash(transaction, key);
            if (!millisByName.isEmpty()) {
                change(hash, millisByName);
            }
            long now = transaction.now();
            Map<String, Hash.Row> rows = hash.all();
            Hash.Row epoch = rows.remove(EPOCH);
            Map<String, Long> left = new HashMap<>();
            rows.forEach((name, row) -> left.put(name, row.expiresAt() - now));
            return new Snapshot(epoch == null ? "" : epoch.value(), left);
        });
    }

    private static void change(Hash hash, Map<String, Long> millisByName) {
        hash.transaction().lock(List.of(hash.key()));
        hash.transaction().makeDurable();
        Map<String, Long> wanted = new HashMap<>(millisByName);
        wanted.put(EPOCH, Collections.max(millisByName.values()));
        Map<String, Hash.Row> stored = hash.get(wanted.keySet());
        Map<String, Hash.Row> changed = new HashMap<>();
        wanted.forEach((name, millis) -> {
            boolean epoch = name.equals(EPOCH);
            Hash.Row old = stored.getOrDefault(
                    name, new Hash.Row(epoch ? UUID.randomUUID().toString() : "", 0, 0));
            long end = hash.transaction().now() + millis;
            changed.put(name, new Hash.Row(old.value(), 0, millis == 0 && !epoch ? 0 : Math.max(end, old.expiresAt())));
        });
        hash.put(changed);
    }
}
