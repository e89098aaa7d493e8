package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.live.Layers;
import dev.ratelimit.internal.live.LiveEditor;
import dev.ratelimit.internal.live.Submission;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Periods;
import dev.ratelimit.internal.text.Setting;
import java.time.Clock;
import java.util.Locale;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.http.HttpStatus;

/** Turns an operation's result or failure into a status and a body that names the cause. */
final class Replies {

    static final String NOT_FLAT = "The body is not a flat JSON object. Write a list as one string, "
            + "separated by commas, and plans as paid=50/s;free=10/s.";

    private static final Pattern DASH = Pattern.compile("-(.)");

    static final class NotFound extends RuntimeException {
        private static final long serialVersionUID = 1;

        NotFound(String what, String name) {
            this(what, name, "");
        }

        NotFound(String what, String name, String advice) {
            super(("There is no " + what + " '" + Setting.printable(name) + "'. " + advice).strip());
        }
    }

    record Failure(String error) implements View {}

    /** What could be said although the store failed. */
    interface Partial extends View {}

    record Undone(String undone, String appliesTo) implements View {}

    private Replies() {}

    static WebEndpointResponse<View> of(Supplier<View> operation) {
        try {
            View view = operation.get();
            return new WebEndpointResponse<>(
                    view,
                    view instanceof Partial
                            ? WebEndpointResponse.STATUS_SERVICE_UNAVAILABLE
                            : WebEndpointResponse.STATUS_OK);
        } catch (InvalidSettingException e) {
            return error(WebEndpointResponse.STATUS_BAD_REQUEST, e.getMessage());
        } catch (NotFound e) {
            return error(WebEndpointResponse.STATUS_NOT_FOUND, e.getMessage());
        } catch (Submission.Outdated e) {
            return error(HttpStatus.PRECONDITION_FAILED.value(), e.getMessage());
        } catch (StoreException e) {
            return error(
                    WebEndpointResponse.STATUS_SERVICE_UNAVAILABLE,
                    explain(e) + " A change that was already sent may still land.");
        }
    }

    static String explain(StoreException e) {
        return "The store failed: " + e.getMessage() + ".";
    }

    /** Whom a write reached. */
    static String appliesTo(LiveEditor editor) {
        return editor.isShared() ? "every instance" : "this instance only, until it stops: there is no Redis";
    }

    static Setting field(String name, String value) {
        return new Setting("The field '" + name + "'", Setting.Layer.LIVE, value);
    }

    /** When a change with this {@code for} ends. */
    static long endMillis(@Nullable String duration, Clock clock) {
        if (duration == null) {
            return Layers.FOR_EVER;
        }
        Setting setting = field("for", duration);
        long millis = setting.millis(Periods.LONGEST);
        if (millis == 0) {
            throw setting.invalid("Give a time above zero, or leave it out for a change that lasts.");
        }
        return clock.millis() + millis;
    }

    /** Refuses a body that has one of the other fields beside {@code undo}. */
    static void undoStandsAlone(@Nullable String... others) {
        if (Stream.of(others).anyMatch(Objects::nonNull)) {
            throw new InvalidSettingException("The body has undo and another field.", "Give undo alone.");
        }
    }

    static WebEndpointResponse<View> error(int status, @Nullable String message) {
        return new WebEndpointResponse<>(new Failure(String.valueOf(message)), status);
    }

    /** The name in requests and replies: {@code maxWait}. */
    static String fieldName(String key) {
        return DASH.matcher(key).replaceAll(dash -> dash.group(1).toUpperCase(Locale.ROOT));
    }
}
