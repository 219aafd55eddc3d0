package dev.ballast.experts.formats.containers;

import dev.ballast.experts.formats.input.Inputs;
import dev.ballast.platform.Refusal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** NumPy's .npy: a header that is a Python dict in text, then the numbers. */
public final class Npy {
    private static final int VERSION_AT = 6;
    private static final int LENGTH_AT = 8;
    private static final int LONGEST_HEADER = 10_000;
    private static final Pattern TYPE = Pattern.compile("'descr':\\s*'([<>|=])([^']*)'");
    private static final Pattern FORTRAN_ORDER = Pattern.compile("'fortran_order':\\s*True");
    private static final Pattern SHAPE = Pattern.compile("'shape':\\s*\\(([\\d,L ]*)\\)");
    private static final Pattern SIZE = Pattern.compile("\\d+");

    private Npy() {}

    public static boolean matches(byte[] content) {
        return Inputs.startsWith(content, 0x93, 'N', 'U', 'M', 'P', 'Y');
    }

    public static Tensor read(byte[] content) {
        ByteBuffer bytes = ByteBuffer.wrap(content).order(ByteOrder.LITTLE_ENDIAN);
        if (content.length < LENGTH_AT + Integer.BYTES) {
            throw damaged();
        }
        boolean shortLength = content[VERSION_AT] == 1;
        int start = LENGTH_AT + (shortLength ? Short.BYTES : Integer.BYTES);
        int length = shortLength ? bytes.getChar(LENGTH_AT) : bytes.getInt(LENGTH_AT);
        if (length < 0 || length > Math.min(LONGEST_HEADER, content.length - start)) {
            throw damaged();
        }
        String header = new String(content, start, length, StandardCharsets.ISO_8859_1);
        Matcher type = TYPE.matcher(header);
        Matcher shape = SHAPE.matcher(header);
        if (!shape.find()) {
            throw damaged();
        }
        if (!type.find()) {
            throw Refusal.invalid("the array has named fields; save a plain array of numbers");
        }
        long[] sizes = SIZE.matcher(shape.group(1))
                .results()
                .mapToLong(size -> (long) Double.parseDouble(size.group()))
                .toArray();
        ByteBuffer data = bytes.position(start + length)
                .slice()
                .order(type.group(1).equals(">") ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN);
        return Tensor.packed(
                Element.named(type.group(2)),
                data,
                sizes,
                FORTRAN_ORDER.matcher(header).find());
    }

    private static Refusal damaged() {
        return Refusal.malformed("the .npy header is cut short or damaged; copy the file again");
    }

    /** A file of 32-bit integers with this shape. */
    public static byte[] write(int[] values, int... shape) {
        String axes = Arrays.stream(shape).mapToObj(size -> size + ",").collect(Collectors.joining());
        // The format wants the data to start at a multiple of 64 bytes.
        String header = "%-117s".formatted("{'descr': '<i4', 'fortran_order': False, 'shape': (" + axes + ")}") + "\n";
        ByteBuffer out =
                ByteBuffer.allocate(128 + Integer.BYTES * values.length).order(ByteOrder.LITTLE_ENDIAN);
        out.put("\u0093NUMPY\1\0".getBytes(StandardCharsets.ISO_8859_1)).putShort((short) header.length());
        out.put(header.getBytes(StandardCharsets.ISO_8859_1)).asIntBuffer().put(values);
        return out.array();
    }
}
