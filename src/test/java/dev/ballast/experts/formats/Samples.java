package dev.ballast.experts.formats;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.zip.GZIPOutputStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/** Small files made to each format's specification. The Python tests read files that the real libraries wrote. */
public final class Samples {
    private Samples() {}

    public static byte[] text(String text) {
        return text.getBytes(UTF_8);
    }

    public static byte[] npy(String type, String shape, long... values) {
        byte[] header = text("{'descr': '" + type + "', 'fortran_order': False, 'shape': " + shape + ", }\n");
        ByteBuffer out = buffer(10 + header.length + 8 * values.length);
        out.put((byte) 0x93)
                .put(text("NUMPY"))
                .putShort((short) 1)
                .putShort((short) header.length)
                .put(header);
        return out.put(longs(values)).array();
    }

    public static byte[] safetensors(String header, long... values) {
        return buffer(8 + header.length() + 8 * values.length)
                .putLong(header.length())
                .put(text(header))
                .put(longs(values))
                .array();
    }

    /** One vector of two counts. */
    public static byte[] statistics(String name, long first, long second) {
        return safetensors(
                "{\"" + name + "\":{\"dtype\":\"I64\",\"shape\":[2],\"data_offsets\":[0,16]}}", first, second);
    }

    /** The pickle of a tensor of two axes over storage "0". */
    public static byte[] tensorPickle(int rows, int columns, int rowStride, int columnStride) {
        return ("\u0080\u0002ctorch._utils\n_rebuild_tensor_v2\n((U\u0007storagectorch\nLongStorage\nU\u00010U\u0003cpuK\u0004tQK\u0000"
                        + number(rows) + number(columns) + "\u0086" + number(rowStride) + number(columnStride)
                        + "\u0086\u0089tR.")
                .getBytes(StandardCharsets.ISO_8859_1);
    }

    public static byte[] torch(byte[] pickle, long... storage) throws IOException {
        return zip(Map.of("dump/data.pkl", pickle, "dump/data/0", longs(storage)));
    }

    public static byte[] zip(Map<String, byte[]> files) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ZipOutputStream zip = new ZipOutputStream(bytes)) {
            for (var file : new TreeMap<>(files).entrySet()) {
                ZipEntry entry = new ZipEntry(file.getKey());
                entry.setTime(1_700_000_000_000L);
                zip.putNextEntry(entry);
                zip.write(file.getValue());
            }
        }
        return bytes.toByteArray();
    }

    public static byte[] gzip(byte[] content) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (GZIPOutputStream gzip = new GZIPOutputStream(bytes)) {
            gzip.write(content);
        }
        return bytes.toByteArray();
    }

    public static byte[] damage(byte[] sample, Random random) {
        byte[] file = Arrays.copyOf(sample, random.nextInt(5) == 0 ? 1 + random.nextInt(sample.length) : sample.length);
        for (int changes = 1 + random.nextInt(3); changes > 0; changes--) {
            file[random.nextInt(file.length)] =
                    random.nextBoolean() ? (byte) random.nextInt(256) : sample[random.nextInt(sample.length)];
        }
        return file;
    }

    private static String number(int value) {
        return "J" + new String(buffer(4).putInt(value).array(), StandardCharsets.ISO_8859_1);
    }

    private static byte[] longs(long... values) {
        ByteBuffer out = buffer(8 * values.length);
        out.asLongBuffer().put(values);
        return out.array();
    }

    private static ByteBuffer buffer(int size) {
        return ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN);
    }
}
