package dev.ratelimit.internal.live;

import dev.ratelimit.internal.text.Setting;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One request for an edit: whose it is, and whether it is to be previewed, made as previewed, or just made. */
public final class Submission {

    private final String principal;
    private final boolean preview;
    private final @Nullable String confirm;
    private @Nullable Forecast forecast;

    /** What a preview started from is no longer so. */
    public static final class Outdated extends RuntimeException {
        private static final long serialVersionUID = 1;

        private Outdated() {
            super("This has changed since the preview. Nothing was changed now, so preview it again.");
        }
    }

    /** {@code confirm} is what an earlier preview gave, and becomes the edit's id. */
    public Submission(String principal, boolean preview, @Nullable String confirm) {
        this.principal = principal;
        this.preview = preview;
        this.confirm = confirm;
    }

    public static Submission by(String principal) {
        return new Submission(principal, false, null);
    }

    public String principal() {
        return principal;
    }

    /** Whether it is a preview, or follows one. */
    public boolean isPreviewed() {
        return preview || confirm != null;
    }

    /** What a preview has found. */
    public Optional<Forecast> forecast() {
        return Optional.ofNullable(forecast);
    }

    Edit edit(long atMillis, Edit.Action action, String field, Layers before, Layers after) {
        String id = confirm != null ? confirm : UUID.randomUUID().toString();
        return new Edit(id, atMillis, Setting.printable(principal), action, field, false, before, after);
    }

    /** Asked once an edit has passed every check. A preview stops here. */
    boolean goesAhead(Supplier<Forecast> expected) {
        if (preview) {
            forecast = expected.get();
        } else if (confirm != null && !confirm.endsWith("." + expected.get().basis())) {
            throw new Outdated();
        }
        return !preview;
    }
}
