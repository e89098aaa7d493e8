package dev.ratelimit.internal.key;

/** One part of a key, as read from a call. The kind keeps an id that looks like an address out of that bucket. */
public record KeyValue(Kind kind, String text) {

    /** The key of a global rule, and of a caller outside a request who has no id. */
    public static final KeyValue SHARED = new KeyValue(Kind.SHARED, "");

    private static final int MOST_SHOWN = 4;

    /** The tags are hashed into stored keys, so they can never change. */
    public enum Kind {
        ID('i'),
        /** A user who stands in for a missing id. They may choose their name, so it must not reach that id's bucket. */
        USER('u'),
        ADDRESS('a'),
        SHARED('s');

        final byte tag;

        Kind(char tag) {
            this.tag = (byte) tag;
        }
    }

    public static KeyValue id(String text) {
        return new KeyValue(Kind.ID, text);
    }

    /** Masks every id, since any of them may be a secret: at most a quarter is shown. */
    @Override
    public String toString() {
        return switch (kind) {
            case SHARED -> "everyone";
            case ADDRESS -> text;
            case ID, USER ->
                text.substring(0, Math.min(MOST_SHOWN, text.length() / 4)).replaceAll("[^\\w@.-]", "?") + "***";
        };
    }
}
