package dev.ratelimit.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Just enough of Redis's protocol to look at a server without going through the client under test. */
final class RespConnection implements Closeable {

    private static final int TIMEOUT_MILLIS = 10_000;

    private final Socket socket;
    private final DataInputStream in;

    RespConnection(int port) throws IOException {
        socket = new Socket();
        socket.connect(Loopback.address(port), TIMEOUT_MILLIS);
        socket.setSoTimeout(TIMEOUT_MILLIS);
        in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
    }

    @Nullable
    Object call(Function<byte[], Object> decodeBulk, String... args) throws IOException {
        StringBuilder request = new StringBuilder("*" + args.length + "\r\n");
        for (String arg : args) {
            request.append("$" + arg.getBytes(UTF_8).length + "\r\n" + arg + "\r\n");
        }
        socket.getOutputStream().write(request.toString().getBytes(UTF_8));
        return readReply(decodeBulk);
    }

    private @Nullable Object readReply(Function<byte[], Object> decodeBulk) throws IOException {
        char type = (char) in.readByte();
        String line = readLine();
        return switch (type) {
            case '+' -> line;
            case ':' -> Long.valueOf(line);
            case '$' -> line.equals("-1") ? null : decodeBulk.apply(readBulk(Integer.parseInt(line)));
            case '*' -> line.equals("-1") ? null : readArray(Integer.parseInt(line), decodeBulk);
            case '-' -> throw new IllegalStateException(line);
            default -> throw new IOException("Not a RESP2 reply: " + type + line);
        };
    }

    private byte[] readBulk(int length) throws IOException {
        byte[] bulk = new byte[length];
        in.readFully(bulk);
        readLine();
        return bulk;
    }

    private List<@Nullable Object> readArray(int size, Function<byte[], Object> decodeBulk) throws IOException {
        List<@Nullable Object> items = new ArrayList<>(size);
        for (int i = 0; i < size; i++) {
            items.add(readReply(decodeBulk));
        }
        return items;
    }

    private String readLine() throws IOException {
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        for (byte next = in.readByte(); next != '\r'; next = in.readByte()) {
            line.write(next);
        }
        in.readByte();
        return line.toString(UTF_8);
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
