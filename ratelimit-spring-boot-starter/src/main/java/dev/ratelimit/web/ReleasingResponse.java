package dev.ratelimit.web;

import dev.ratelimit.Decision;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.client.ClientHttpResponse;

/** A provider's response, which gives its call's permit back when it is closed or read to its end. */
final class ReleasingResponse implements ClientHttpResponse {

    private final ClientHttpResponse response;
    private final Permit permit;

    ReleasingResponse(ClientHttpResponse response, Decision turn) {
        this.response = response;
        permit = new Permit(turn);
    }

    @Override
    public HttpStatusCode getStatusCode() throws IOException {
        return response.getStatusCode();
    }

    @Override
    public String getStatusText() throws IOException {
        return response.getStatusText();
    }

    @Override
    public HttpHeaders getHeaders() {
        return response.getHeaders();
    }

    @Override
    public InputStream getBody() throws IOException {
        // Some clients wait here for the first byte.
        permit.waitsForProvider();
        try {
            return new Body(response.getBody());
        } finally {
            permit.waitsForReader();
        }
    }

    @Override
    public void close() {
        try {
            response.close();
        } finally {
            permit.release();
        }
    }

    private final class Body extends FilterInputStream {

        Body(InputStream body) {
            super(body);
        }

        @Override
        public int read() throws IOException {
            byte[] one = new byte[1];
            return readNBytes(one, 0, 1) == 1 ? one[0] & 0xff : -1;
        }

        @Override
        public int read(byte[] buffer, int offset, int length) throws IOException {
            permit.waitsForProvider();
            try {
                int count = super.read(buffer, offset, length);
                if (count < 0) {
                    permit.release();
                }
                return count;
            } finally {
                permit.waitsForReader();
            }
        }

        /** Code that asked for the body as a stream has only this to close. */
        @Override
        public void close() throws IOException {
            try {
                super.close();
            } finally {
                permit.release();
            }
        }
    }

    /**
     * The permit of a call that has been answered. Spring closes no response that an outer interceptor drops by throwing,
     * so the permit also goes back when nobody reads the response any more.
     */
    private static final class Permit {

        private static final Executor IN_A_SECOND =
                CompletableFuture.delayedExecutor(1, TimeUnit.SECONDS, Runnable::run);

        // A client opens the body at once, but may then take its time over each part.
        private static final int SECONDS_TO_OPEN = 2;
        private static final int SECONDS_BETWEEN_READS = 30;
        private static final int NO_LIMIT = Integer.MAX_VALUE;

        private final Decision turn;
        private final AtomicBoolean released = new AtomicBoolean();
        private final AtomicInteger secondsLeft = new AtomicInteger(SECONDS_TO_OPEN);

        Permit(Decision turn) {
            this.turn = turn;
            IN_A_SECOND.execute(this::tick);
        }

        /** The provider may take as long as it likes. */
        void waitsForProvider() {
            secondsLeft.set(NO_LIMIT);
        }

        void waitsForReader() {
            secondsLeft.set(SECONDS_BETWEEN_READS);
        }

        void release() {
            if (released.compareAndSet(false, true)) {
                turn.release();
            }
        }

        private void tick() {
            if (released.get()) {
                return;
            }
            if (secondsLeft.decrementAndGet() > 0) {
                IN_A_SECOND.execute(this::tick);
            } else {
                // Releasing waits for the store, and the timer's thread is the whole JVM's.
                ForkJoinPool.commonPool().execute(this::release);
            }
        }
    }
}
