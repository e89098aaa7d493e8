package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.live.Edit;
import dev.ratelimit.internal.live.Forecast;
import dev.ratelimit.internal.live.LiveEditor;
import dev.ratelimit.internal.live.Submission;
import java.security.Principal;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;

/** Runs a write, or its preview: the same code, which then stops short of the store. */
record Writes(LiveEditor editor) {

    /**
     * What a write would do.
     *
     * @param confirm has the write refused if this is out of date, and is then its id in the history
     * @param revert the fields to delete instead, where the write only goes back to the configured values
     * @param shared whether it reaches every instance
     * @param latest the last change of the same entry
     */
    record Previewed(
            String confirm,
            List<Forecast.Effect> effects,
            List<String> afresh,
            List<String> revert,
            boolean shared,
            @Nullable EditView latest)
            implements View {}

    WebEndpointResponse<View> run(
            @Nullable Principal principal,
            @Nullable String preview,
            @Nullable String confirm,
            Function<Submission, View> write) {
        return Replies.of(() -> {
            if (confirm != null && !confirm.matches("[\\w-]{36}\\.\\w{1,8}")) {
                throw Replies.field("confirm", confirm).invalid("Take it from the reply to a preview.");
            }
            Submission submission = new Submission(
                    principal == null ? "an unauthenticated caller" : principal.getName(),
                    preview != null && Replies.field("preview", preview).flag(),
                    confirm);
            View reply = write.apply(submission);
            return submission.forecast().map(this::view).orElse(reply);
        });
    }

    private View view(Forecast forecast) {
        Edit edit = forecast.edit();
        EditView latest = editor.history().stream()
                .filter(it -> it.field().equals(edit.field()) && it.action() != Edit.Action.RESET)
                .filter(it -> !it.forInstance() || (edit.forInstance() && editor.canUndo(it)))
                .findFirst()
                .map(it -> EditView.of(it, false))
                .orElse(null);
        return new Previewed(
                edit.id() + "." + forecast.basis(),
                forecast.effects(),
                forecast.afresh(),
                forecast.revert(),
                editor.isShared() && !edit.forInstance(),
                latest);
    }
}
