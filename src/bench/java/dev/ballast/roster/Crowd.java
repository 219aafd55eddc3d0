package dev.ballast.roster;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Members with a bare socket each, all on one thread, so that the client's own cost hides as little as it can. */
final class Crowd implements AutoCloseable {
    private static final int MEMBERS_PER_HOST = 8;
    private static final int PATIENCE_MILLIS = 300_000;
    private static final int KEPT_BYTES = 1024;
    private static final String LAST_CHUNK = "\r\n0\r\n\r\n";
    private static final Pattern RANK = Pattern.compile("\"rank\":(\\d+)");
    private static final Pattern LENGTH = Pattern.compile("Content-Length: (\\d+)");

    /** The mean sizes of the two replies' bodies, and the ranks that were given, in order. */
    record Outcome(int registeredBytes, int roleBytes, List<Integer> ranks) {}

    private final Selector selector = Selector.open();
    private final ByteBuffer buffer = ByteBuffer.allocateDirect(256 * 1024);
    private final List<Caller> callers = new ArrayList<>();
    private final List<Integer> ranks = new ArrayList<>();
    private long registeredBytes;
    private long roleBytes;

    /** Connects them all, and sends nothing yet. */
    Crowd(int port, String job, int members) throws IOException {
        for (int member = 0; member < members; member++) {
            SocketChannel channel = SocketChannel.open(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
            callers.add(new Caller(channel, "/api/v1/jobs/" + job + "/roster/members/worker-" + member));
            channel.configureBlocking(false).register(selector, SelectionKey.OP_READ, callers.get(member));
        }
    }

    /** Each registers, and then waits for its role. */
    Outcome go() throws IOException {
        for (int member = 0; member < callers.size(); member++) {
            int host = member / MEMBERS_PER_HOST;
            String endpoint =
                    "198.18." + host / 250 + "." + (1 + host % 250) + ":" + (6170 + member % MEMBERS_PER_HOST);
            callers.get(member).send("PUT", "", "{\"role\":\"WORKER\",\"endpoint\":\"" + endpoint + "\"}");
        }
        for (int left = callers.size(); left > 0; selector.selectedKeys().clear()) {
            if (selector.select(PATIENCE_MILLIS) == 0) {
                throw new IOException(left + " members got no answer");
            }
            for (SelectionKey key : selector.selectedKeys()) {
                if (((Caller) key.attachment()).read()) {
                    key.cancel();
                    left--;
                }
            }
        }
        Collections.sort(ranks);
        return new Outcome((int) (registeredBytes / callers.size()), (int) (roleBytes / callers.size()), ranks);
    }

    /** Keeps only the start and the end of a reply. */
    private final class Caller {
        private SocketChannel channel;
        private String request = "";
        private final String path;
        private boolean registered;
        private String start = "";
        private String end = "";
        private int bytes;
        private int retriesLeft = 5;

        Caller(SocketChannel channel, String path) {
            this.channel = channel;
            this.path = path;
        }

        void send(String method, String query, String body) throws IOException {
            String head = " HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: ";
            request = method + " " + path + query + head + body.length() + "\r\n\r\n" + body;
            write();
        }

        /** As any client does after a 503, which also ends the connection. The time that it takes counts. */
        private void retry() throws IOException {
            SocketAddress server = channel.getRemoteAddress();
            channel.close();
            channel = SocketChannel.open(server);
            channel.configureBlocking(false).register(selector, SelectionKey.OP_READ, this);
            write();
        }

        private void write() throws IOException {
            channel.write(UTF_8.encode(request));
            start = "";
            end = "";
            bytes = 0;
        }

        /** True once it has its role. */
        boolean read() throws IOException {
            int count = channel.read(buffer.clear());
            if (count < 0) {
                throw new EOFException("the server hung up on " + path);
            }
            bytes += count;
            start += text(0, Math.min(count, KEPT_BYTES - start.length()));
            end += text(Math.max(0, count - LAST_CHUNK.length()), count);
            int bodyBytes = bytes - start.indexOf("\r\n\r\n") - 4;
            Matcher length = LENGTH.matcher(start);
            if (length.find() ? bodyBytes != Integer.parseInt(length.group(1)) : !end.endsWith(LAST_CHUNK)) {
                return false;
            }
            if (start.startsWith("HTTP/1.1 503") && retriesLeft-- > 0) {
                retry();
                return false;
            }
            if (!start.startsWith("HTTP/1.1 200")) {
                throw new IOException(path + " gave " + start);
            }
            if (registered) {
                roleBytes += bodyBytes;
                RANK.matcher(start).results().forEach(rank -> ranks.add(Integer.valueOf(rank.group(1))));
                return true;
            }
            registered = true;
            registeredBytes += bodyBytes;
            send("GET", "?wait=4m", "");
            return false;
        }

        private String text(int from, int to) {
            return StandardCharsets.ISO_8859_1
                    .decode(buffer.slice(from, to - from))
                    .toString();
        }
    }

    @Override
    public void close() throws IOException {
        selector.close();
        for (Caller caller : callers) {
            caller.channel.close();
        }
    }
}
