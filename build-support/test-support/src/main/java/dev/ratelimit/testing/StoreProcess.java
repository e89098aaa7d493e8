package dev.ratelimit.testing;

/** A real server that instances share, and the faults that any such server can have. */
public interface StoreProcess extends AutoCloseable {

    int port();

    /** The settings, as {@code name=value}, that have an application use this server. */
    String[] settings();

    /** Ends the server as a crash would. Does nothing if it is not running. */
    void kill();

    /** Starts it again on the same port, killing it first if it runs, and returns once it listens. */
    void restart();

    /** Suspends the server: connections stay open and new ones are accepted, but nothing is answered. */
    void freeze();

    /** Resumes a frozen server, which then does what reached it meanwhile. */
    void thaw();

    @Override
    void close();
}
