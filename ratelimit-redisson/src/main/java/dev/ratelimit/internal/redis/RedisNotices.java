package dev.ratelimit.internal.redis;

import dev.ratelimit.internal.support.NoticeHandlers;
import dev.ratelimit.internal.support.Poller;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.redisson.Redisson;
import org.redisson.api.RTopic;
import org.redisson.api.listener.StatusListener;
import org.redisson.client.codec.StringCodec;

/** Notices on a Redis channel, each as its topic, a space and its text. This is the instance's one subscription. */
@SuppressWarnings("FutureReturnValueIgnored") // A notice may be lost, and nobody waits for a listener to be removed.
final class RedisNotices extends NoticeHandlers {

    private static final long RETRY_MILLIS = 200;
    private static final String HELLO = "hello";

    private final RedisLink redis;
    private final String channel;
    private final BooleanSupplier reachable;

    private final Poller subscriber = new Poller("notices", woken -> keepSubscribed());
    private final Queue<Runnable> removals = new ConcurrentLinkedQueue<>();

    private @Nullable String subscribedClient;
    private long retryMillis = RETRY_MILLIS;

    /** Redis is left alone while it is not reachable, since a client that has never connected blocks while it tries. */
    RedisNotices(RedisLink redis, String channel, BooleanSupplier reachable) {
        this.redis = redis;
        this.channel = channel;

        this.reachable = reachable;
        subscriber.start();
    }

    @Override
    public void send(String topic, String text) {
        if (reachable.getAsBoolean()) {
            redis.publish(channel, topic + " " + text);
        }
    }

    @Override
    public void close() {
        subscriber.close();
        unsubscribe();
    }

    /** Redisson itself subscribes again after a lost connection, but a refresh can replace the client behind a proxy. */
    private long keepSubscribed() throws InterruptedException {
        try {
            String id = reachable.getAsBoolean() ? redis.client().getId() : null;
            if (id != null && !id.equals(subscribedClient)) {
                subscribe();
                subscribedClient = id;
                retryMillis = RETRY_MILLIS;
            }
        } catch (ExecutionException | RuntimeException denied) {
            retryMillis = Math.min(2 * retryMillis, TimeUnit.MINUTES.toMillis(1));
        }
        if (subscribedClient != null && redis.client() instanceof Redisson) {
            subscriber.close();
        }
        return retryMillis;
    }

    private void subscribe() throws ExecutionException, InterruptedException {
        if (areArriving()) {
            noteGap(false);
        }
        unsubscribe();
        RTopic topic = redis.client().getTopic(channel, StringCodec.INSTANCE);
        int status = topic.addListenerAsync(new Status()).get();
        removals.add(() -> topic.removeListenerAsync(status));
        int messages = topic.addListenerAsync(String.class, (name, message) -> receive(message))
                .get();
        removals.add(() -> topic.removeListenerAsync(messages));
        send(HELLO, "");
    }

    private void unsubscribe() {
        for (Runnable removal = removals.poll(); removal != null; removal = removals.poll()) {
            removal.run();
        }
    }

    /** A subscription proves nothing until a notice comes through it: an ACL may allow it and deny publishing. */
    private final class Status implements StatusListener {

        @Override
        public void onSubscribe(String name) {
            noteGap(false);
            // If this is lost, the next notice will do.
            redis.publish(channel, HELLO);
        }

        @Override
        public void onUnsubscribe(String name) {
            noteGap(false);
        }
    }
}
