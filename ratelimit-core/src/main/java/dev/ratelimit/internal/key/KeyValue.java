package dev.ratelimit.internal.key;

/** One part of a key, as read from a call. The kind keeps an id that looks like an address out of that bucket. */
public record KeyValue(Kind kind, String text) {

    /** The key of a global rule, and of a caller outside a request who has no id. */
    public static final KeyValue SHARED = new KeyValue(Kind.SHARED, "");

    /** What the label of an account begins with. */
    public static final String ACCOUNT_LABEL = "account ";

    private static final int MOST_SHOWN = 4;

    /** The tags are hashed into stored keys, so they can never change. */
    public enum Kind {
        ID('i'),
        /** A user who stands in for a missing id. They may choose their name, so it must not reach that id's bucket. */
        USER('u'),
        /** An organisation. Its id may well equal some client's. */
        ACCOUNT('o'),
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

    public static KeyValue account(String text) {
        return new KeyValue(Kind.ACCOUNT, text);
    }

    /** Masks every id, since any of them may be a secret: at most a quarter is shown. */
    @Override
    public String toString() {
        return switch (kind) {
            case SHARED -> "everyone";
            case ADDRESS -> text;
            case ACCOUNT -> ACCOUNT_LABEL + id(text);
            case ID, USER ->
                text.substring(0, Math.min(MOST_SHOWN, text.length() / 4)).replaceAll("[^\\w@.-]", "?") + "***";
        };
    }
}
