package dev.ratelimit.internal.rule;

/** A named quota that callers are on. */
public record Plan(String name, String id, Quota quota, Setting setting) {

    public static Plan parse(String name, Setting setting) {
        return new Plan(Names.checked(name, setting.where()), Names.id(name), Quota.parse(setting), setting);
    }
}
