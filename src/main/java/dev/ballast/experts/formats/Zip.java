package dev.ballast.experts.formats;

import dev.ballast.platform.Refusal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.zip.CRC32;
import java.util.zip.DataFormatException;
import java.util.zip.Inflater;

/**
 * A zip archive in memory, read through its directory. The JDK's ZipFile needs a file on disk, and its ZipInputStream
 * rejects what torch writes: stored entries whose sizes come after their data.
 */
final class Zip {
    private static final int END_SIGNATURE = 0x06054b50;
    private static final int ENTRY_SIGNATURE = 0x02014b50;
    private static final int END_SIZE = 22;
    private static final int ENTRY_SIZE = 46;
    private static final int LOCAL_HEADER_SIZE = 30;
    private static final int LONGEST_COMMENT = 0xffff;
    private static final int STORED = 0;
    private static final int DEFLATED = 8;
    private static final int ENCRYPTED = 1;

    private final ByteBuffer bytes;

    private Zip(byte[] content) {
        bytes = ByteBuffer.wrap(content).order(ByteOrder.LITTLE_ENDIAN);
    }

    static boolean matches(byte[] content) {
        return Inputs.startsWith(content, 'P', 'K', 3, 4) || Inputs.startsWith(content, 'P', 'K', 5, 6);
    }

    /** The files in the order of their names. Their stated sizes are checked now, and each is unpacked on demand. */
    static Map<String, Supplier<byte[]>> entries(byte[] content, Allowance allowance) {
        try {
            return new Zip(content).directory(allowance);
        } catch (IndexOutOfBoundsException outside) {
            throw damaged();
        }
    }

    private Map<String, Supplier<byte[]>> directory(Allowance allowance) {
        int end = bytes.limit() - END_SIZE;
        while (bytes.getInt(end) != END_SIGNATURE) {
            if (--end < bytes.limit() - END_SIZE - LONGEST_COMMENT) {
                throw damaged();
            }
        }
        int count = bytes.getChar(end + 10);
        Allowance.checkFiles(count);
        Map<String, Supplier<byte[]>> entries = new TreeMap<>(Inputs::compareNames);
        int next = bytes.getInt(end + 16);
        for (int index = 0; index < count; index++) {
            int entry = next;
            if (bytes.getInt(entry) != ENTRY_SIGNATURE) {
                throw damaged();
            }
            long size = Integer.toUnsignedLong(bytes.getInt(entry + 24));
            Allowance.checkFile(size);
            allowance.takeBytes(Math.max(size, Integer.toUnsignedLong(bytes.getInt(entry + 20))));
            int nameLength = bytes.getChar(entry + 28);
            String name = StandardCharsets.UTF_8
                    .decode(bytes.slice(entry + ENTRY_SIZE, nameLength))
                    .toString();
            if (!name.endsWith("/")) {
                ByteBuffer packed = packedData(entry);
                entries.put(name, () -> unpack(entry, packed, (int) size));
            }
            next += ENTRY_SIZE + nameLength + bytes.getChar(entry + 30) + bytes.getChar(entry + 32);
        }
        return entries;
    }

    private ByteBuffer packedData(int entry) {
        int header = bytes.getInt(entry + 42);
        int start = header + LOCAL_HEADER_SIZE + bytes.getChar(header + 26) + bytes.getChar(header + 28);
        return bytes.slice(start, bytes.getInt(entry + 20));
    }

    private byte[] unpack(int entry, ByteBuffer packed, int size) {
        int method = bytes.getChar(entry + 10);
        if ((bytes.getChar(entry + 8) & ENCRYPTED) != 0 || (method != STORED && method != DEFLATED)) {
            throw Refusal.invalid("the zip is encrypted or packed by an unusual method; make it with plain zip");
        }
        byte[] content = new byte[size];
        if (method == DEFLATED) {
            inflate(packed.duplicate(), content);
        } else if (packed.limit() == size) {
            packed.get(0, content);
        } else {
            throw damaged();
        }
        CRC32 checksum = new CRC32();
        checksum.update(content);
        // Torch can be told to leave checksums at 0.
        int stated = bytes.getInt(entry + 16);
        if (stated != (int) checksum.getValue() && (stated != 0 || method != STORED)) {
            throw damaged();
        }
        return content;
    }

    /** Stops at the stated size, so an entry that lies about it fails its checksum and takes no more memory. */
    private static void inflate(ByteBuffer packed, byte[] content) {
        Inflater inflater = new Inflater(true);
        try {
            inflater.setInput(packed);
            if (inflater.inflate(content) < content.length) {
                throw damaged();
            }
        } catch (DataFormatException broken) {
            throw damaged();
        } finally {
            inflater.end();
        }
    }

    private static Refusal damaged() {
        return Refusal.malformed("the zip archive (a .pt file is one) is cut short or damaged; copy the file again");
    }
}
