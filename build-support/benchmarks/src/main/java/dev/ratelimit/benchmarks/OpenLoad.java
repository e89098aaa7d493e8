package dev.ratelimit.benchmarks;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Random;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Requests that arrive at random, whether or not earlier ones have been answered. Each is timed from when it was due,
 * and its caller gives up after 1.5 s. Times are seconds from the start.
 */
final class OpenLoad {

    private static final double DEADLINE = 1.5;
    private static final Pattern LENGTH = Pattern.compile("content-length: (\\d+)");
    private static final Pattern RETRY_AFTER = Pattern.compile("retry-after: (\\d+)");

    private final InetSocketAddress server;
    private final Random random = new Random(1);
    private final Queue<Call> due = new PriorityQueue<>(Comparator.comparingDouble(call -> call.at));
    private final List<Call> sent = new ArrayList<>();
    private final Deque<Call> open = new ArrayDeque<>();
    private final Deque<SelectionKey> idle = new ArrayDeque<>();
    private final ByteBuffer buffer = ByteBuffer.allocate(4096);
    private boolean retries;
    private long start;

    private static final class Call {
        final double at;
        final String path;
        final String caller;
        final StringBuilder reply = new StringBuilder();

        @Nullable
        Runnable action;

        @Nullable
        SelectionKey key;

        boolean reused;
        boolean isRetry;
        int status;
        double latency = DEADLINE;

        Call(double at, String path, String caller) {
            this.at = at;
            this.path = path;
            this.caller = caller;
        }
    }

    OpenLoad(int port) {
        server = new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
    }

    /** The callers are named by the prefix and a number. */
    OpenLoad flow(String path, String prefix, int callers, double perSecond, double from, double to) {
        for (double at = from + gap(perSecond); at < to; at += gap(perSecond)) {
            due.add(new Call(at, path, prefix + random.nextInt(callers)));
        }
        return this;
    }

    OpenLoad burst(String path, String caller, int count, double at) {
        for (int i = 0; i < count; i++) {
            due.add(new Call(at, path, caller));
        }
        return this;
    }

    OpenLoad at(double at, Runnable action) {
        Call call = new Call(at, "", "");
        call.action = action;
        due.add(call);
        return this;
    }

    /** A caller who is refused tries once more, when they are told to. */
    OpenLoad retrying() {
        retries = true;
        return this;
    }

    OpenLoad run() {
        start = System.nanoTime();
        try (Selector selector = Selector.open()) {
            while (!due.isEmpty() || !open.isEmpty()) {
                while (!due.isEmpty() && due.element().at <= now()) {
                    begin(due.remove(), selector);
                }
                selector.select(this::ready, 1);
                while (!open.isEmpty() && (open.getFirst().status != 0 || now() > open.getFirst().at + DEADLINE)) {
                    Call call = open.removeFirst();
                    if (call.status == 0 && call.key != null) {
                        call.key.channel().close();
                    }
                }
            }
            for (SelectionKey key : selector.keys()) {
                key.channel().close();
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return this;
    }

    /** The requests whose path and caller, with a space between them, match. */
    Replies of(String regex, double from, double to) {
        Predicate<String> matches = Pattern.compile(regex).asMatchPredicate();
        return new Replies(
                sent.stream()
                        .filter(call -> call.at >= from && call.at < to && matches.test(call.path + " " + call.caller))
                        .toList(),
                to - from);
    }

    static final class Replies {
        private final List<Call> calls;
        private final double seconds;

        private Replies(List<Call> calls, double seconds) {
            this.calls = calls;
            this.seconds = seconds;
        }

        double goodput() {
            return count(200) / seconds;
        }

        double percentServed() {
            return 100 * count(200) / calls.size();
        }

        double shed() {
            return count(503);
        }

        /** Of those that were served. */
        double p99Millis() {
            double[] sorted = calls.stream()
                    .filter(call -> call.status == 200)
                    .mapToDouble(call -> call.latency)
                    .sorted()
                    .toArray();
            return 1e3 * (sorted.length == 0 ? DEADLINE : sorted[(int) (sorted.length * 0.99)]);
        }

        double slowestMillis() {
            return 1e3 * calls.stream().mapToDouble(call -> call.latency).max().orElse(0);
        }

        private double count(int status) {
            return (double) calls.stream().filter(call -> call.status == status).count();
        }
    }

    private void begin(Call call, Selector selector) throws IOException {
        if (call.action != null) {
            new Thread(call.action).start();
            return;
        }
        sent.add(call);
        open.add(call);
        SelectionKey key = idle.pollLast();
        while (key != null && !key.isValid()) {
            key = idle.pollLast();
        }
        call.reused = key != null;
        if (key == null) {
            connect(call, selector);
        } else {
            key.attach(call);
            call.key = key;
            write(call, key);
        }
    }

    private void connect(Call call, Selector selector) throws IOException {
        SocketChannel channel = SocketChannel.open();
        channel.configureBlocking(false);
        SelectionKey key = channel.register(selector, SelectionKey.OP_CONNECT, call);
        call.key = key;
        if (channel.connect(server)) {
            write(call, key);
        }
    }

    private static void write(Call call, SelectionKey key) {
        key.interestOps(SelectionKey.OP_READ);
        String request = "GET " + call.path + " HTTP/1.1\r\nHost: localhost\r\nX-API-Key: " + call.caller + "\r\n\r\n";
        try {
            ((SocketChannel) key.channel()).write(ISO_8859_1.encode(request));
        } catch (IOException closed) {
            // The read that follows fails too.
        }
    }

    private void ready(SelectionKey key) {
        SocketChannel channel = (SocketChannel) key.channel();
        Call call = (Call) key.attachment();
        try {
            if (key.isConnectable()) {
                channel.finishConnect();
                write(call, key);
            } else if (channel.read(buffer.clear()) < 0) {
                throw new IOException("The server has closed the connection");
            } else if (call != null) {
                read(call, key);
            }
        } catch (IOException closed) {
            try {
                channel.close();
                if (call != null && call.reused && call.reply.isEmpty()) {
                    call.reused = false;
                    connect(call, key.selector());
                }
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    private void read(Call call, SelectionKey key) throws IOException {
        String reply =
                call.reply.append(ISO_8859_1.decode(buffer.flip())).toString().toLowerCase(Locale.ROOT);
        int head = reply.indexOf("\r\n\r\n");
        Matcher length = LENGTH.matcher(reply);
        boolean stream = !length.find();
        if (head < 0 || (!stream && reply.length() < head + 4 + Integer.parseInt(length.group(1)))) {
            return;
        }
        call.latency = now() - call.at;
        call.status = call.latency > DEADLINE ? -1 : Integer.parseInt(reply.substring(9, 12));
        call.reply.setLength(0);
        call.reply.trimToSize();
        call.key = null;
        key.attach(null);
        if (reply.contains("connection: close")) {
            key.channel().close();
        } else if (!stream) {
            idle.add(key);
        }
        if (retries && call.status == 503 && !call.isRetry) {
            Matcher after = RETRY_AFTER.matcher(reply);
            Call again =
                    new Call(now() + (after.find() ? Integer.parseInt(after.group(1)) : 1), call.path, call.caller);
            again.isRetry = true;
            due.add(again);
        }
    }

    private double gap(double perSecond) {
        return -Math.log(1 - random.nextDouble()) / perSecond;
    }

    private double now() {
        return (System.nanoTime() - start) / 1e9;
    }
}
