package dev.ratelimit.internal.text;

/** A setting that cannot be used: what is wrong with it, and what to do. */
public final class InvalidSettingException extends RuntimeException {

    private static final long serialVersionUID = 1;

    private final String problem;
    private final String action;

    public InvalidSettingException(String problem, String action) {
        super(problem + " " + action);
        this.problem = problem;
        this.action = action;
    }

    public String problem() {
        return problem;
    }

    public String action() {
        return action;
    }
}
