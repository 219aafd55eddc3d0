package dev.ballast.platform.admission;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Refusal;
import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletInputStream;
import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.zip.GZIPInputStream;
import java.util.zip.ZipException;
import org.jspecify.annotations.Nullable;

/** A body that has arrived whole and is within its limit. It reads as it was before any gzip. */
final class Body extends ServletInputStream {
    private static final int BUFFER_BYTES = 8192;

    /** A file is copied once, and a count that takes one byte in it takes eight in memory. */
    private static final int BYTES_PER_FILE_BYTE = 10;

    /** What each byte of JSON may cost in memory: a comma stands for a number in a growing array. */
    private static final byte[] JSON_COSTS = new byte[256];

    static {
        JSON_COSTS[','] = 16;
        JSON_COSTS['"'] = 32;
        JSON_COSTS['['] = 64;
        JSON_COSTS['{'] = 64;
    }

    private final long objectBytes;
    private final InputStream content;
    private long left;

    /** Reads it once without making objects, to check its size and to weigh it. */
    Body(byte[] sent, int length, @Nullable String encoding, BodyLimit limit) throws IOException {
        boolean gzip = isGzip(requireNonNullElse(encoding, "identity"));
        long jsonCost = 0;
        boolean archive = false;
        try (InputStream in = open(sent, length, gzip)) {
            byte[] buffer = new byte[gzip ? BUFFER_BYTES : Math.min(length + 1, BUFFER_BYTES)];
            for (int count; (count = in.readNBytes(buffer, 0, buffer.length)) > 0; ) {
                archive |= left == 0 && count > 1 && startsArchive(buffer);
                left += count;
                if (left > limit.bytes()) {
                    throw limit.refusal();
                }
                for (int at = 0; at < count; at++) {
                    jsonCost += JSON_COSTS[Byte.toUnsignedInt(buffer[at])];
                }
            }
        } catch (ZipException | EOFException broken) {
            throw Refusal.malformed("the body is cut short or is not gzip, as its Content-Encoding says");
        }
        if (limit.file()) {
            objectBytes = archive ? Long.MAX_VALUE : left * BYTES_PER_FILE_BYTE;
        } else {
            objectBytes = left * (limit.holdsFiles() ? BYTES_PER_FILE_BYTE : 1) + jsonCost;
        }
        content = open(sent, length, gzip);
    }

    /** At most how much memory it takes once it is parsed. An archive's size says nothing of that. */
    long objectBytes() {
        return objectBytes;
    }

    @Override
    public int read(byte[] buffer, int offset, int length) throws IOException {
        int count = content.read(buffer, offset, length);
        left -= Math.max(count, 0);
        return count;
    }

    @Override
    public int read() throws IOException {
        int next = content.read();
        left -= next < 0 ? 0 : 1;
        return next;
    }

    /** In one array, where a stream of unknown length would need twice the memory. */
    @Override
    public byte[] readAllBytes() throws IOException {
        byte[] all = new byte[Math.toIntExact(left)];
        readNBytes(all, 0, all.length);
        return all;
    }

    @Override
    public void close() throws IOException {
        content.close();
    }

    @Override
    public boolean isFinished() {
        return left == 0;
    }

    @Override
    public boolean isReady() {
        return true;
    }

    @Override
    public void setReadListener(ReadListener listener) {
        throw new UnsupportedOperationException("the body has arrived already");
    }

    private static boolean isGzip(String encoding) {
        if (!encoding.equalsIgnoreCase("gzip") && !encoding.equalsIgnoreCase("identity")) {
            throw new Refusal(Refusal.Kind.UNSUPPORTED, "the Content-Encoding is '%s'; send gzip or none", encoding);
        }
        return encoding.equalsIgnoreCase("gzip");
    }

    /** Whether it starts as a gzip or zip file does. */
    private static boolean startsArchive(byte[] head) {
        return (head[0] == 0x1f && head[1] == (byte) 0x8b) || (head[0] == 'P' && head[1] == 'K');
    }

    private static InputStream open(byte[] sent, int length, boolean gzip) throws IOException {
        InputStream plain = new ByteArrayInputStream(sent, 0, length);
        return gzip ? new GZIPInputStream(plain, BUFFER_BYTES) : plain;
    }
}
