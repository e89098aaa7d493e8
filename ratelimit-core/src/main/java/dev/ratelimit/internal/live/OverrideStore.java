package dev.ratelimit.internal.live;

import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Where instances share live entries, as text by field. Calls block, and throw {@link StoreException}. */
public interface OverrideStore {

    /** The notice that follows every write. */
    String CHANGED = "changed";

    /** For an instance that is alone. The instance's own copy is then the only one, so it is never out of date. */
    OverrideStore NONE = new OverrideStore() {
        @Override
        public Update read(String knownVersion) {
            return new Update(knownVersion, false, Map.of());
        }

        @Override
        public Optional<String> write(String knownVersion, Map<String, String> texts) {
            return Optional.of(knownVersion);
        }
    };

    /**
     * What brings a copy to a version.
     *
     * @param whole whether these are all the fields; otherwise they are those that changed, and empty text deletes
     */
    record Update(String version, boolean whole, Map<String, String> texts) {

        private static final Pattern VERSION = Pattern.compile("(?s)(?<epoch>.*):(?<revision>\\d+):[^:]*");

        /** Whether edits alone lead here from the earlier version, with no data lost in between. */
        boolean follows(String earlier) {
            Matcher now = VERSION.matcher(version);
            Matcher then = VERSION.matcher(earlier);
            return !then.matches()
                    || (now.matches()
                            && now.group("epoch").equals(then.group("epoch"))
                            && Long.parseLong(now.group("revision")) > Long.parseLong(then.group("revision")));
        }
    }

    /** The product, for messages. */
    default String name() {
        return "The store";
    }

    /** The version of an empty store is the empty string. */
    Update read(String knownVersion);

    /** Sets the fields, where empty text deletes, and gives the new version; none if someone else wrote first. */
    Optional<String> write(String knownVersion, Map<String, String> texts);
}
