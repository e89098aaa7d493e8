package dev.ratelimit.internal.fleet;

import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Setting;
import java.util.List;

/**
 * Tells apart applications that have no name, and so have one key prefix. Their rules cannot do that, since a deploy
 * may change any of them.
 */
public final class Applications {

    private static final String IN = " in ";

    private Applications() {}

    /** The class, and the title of its jar if it has one: most Boot builds put the project's name there. */
    public static String identify(Class<?> main) {
        String title = main.getPackage().getImplementationTitle();
        return title == null ? main.getName() : main.getName() + IN + title;
    }

    /** Throws if only some other application is running. Where both are, stopping one more instance would mend nothing. */
    static void refuseToShare(String own, List<Member> members) {
        List<String> running = running(members);
        if (!running.isEmpty() && running.stream().noneMatch(other -> areOne(own, other))) {
            throw new InvalidSettingException(
                    problem(running.get(0)),
                    "Set spring.application.name, which gives this one keys of its own. If it is the same application "
                            + "renamed, or they are meant to share, set ratelimit.redis.key-prefix=rl:application.");
        }
    }

    /** A project stays the same when its main class moves. Outside a jar there is only the class to go by. */
    static boolean areOne(String one, String other) {
        List<String> first = List.of(one.split(IN, 2));
        List<String> second = List.of(other.split(IN, 2));
        int best = Math.min(first.size(), second.size()) - 1;
        return first.get(best).equals(second.get(best));
    }

    private static List<String> running(List<Member> members) {
        return members.stream()
                .filter(member -> !member.isSilent())
                .map(member -> member.status().application())
                .filter(application -> !application.isEmpty())
                .toList();
    }

    private static String problem(String other) {
        return "Another application, " + Setting.printable(other) + ", is running on this Redis. Neither has a name, "
                + "so they would share their buckets, bans and off switch.";
    }
}
