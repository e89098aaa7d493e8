package dev.ratelimit.web;

import dev.ratelimit.Decision;
import dev.ratelimit.internal.provider.Permit;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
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
}
