package dev.ballast.experts.formats.containers;

import dev.ballast.experts.formats.input.Counts;
import dev.ballast.platform.Refusal;
import java.nio.ByteBuffer;

/** The number types that can hold counts, with what NumPy, torch and safetensors call them. */
public enum Element {
    I8(1, "i1", "CharStorage"),
    U8(1, "u1", "ByteStorage"),
    I16(2, "i2", "ShortStorage"),
    U16(2, "u2", "uint16"),
    I32(4, "i4", "IntStorage"),
    U32(4, "u4", "uint32"),
    I64(8, "i8", "LongStorage"),
    U64(8, "u8", "uint64"),
    F32(4, "f4", "FloatStorage"),
    F64(8, "f8", "DoubleStorage");

    private final int bytes;
    private final String numpyName;
    private final String torchName;

    Element(int bytes, String numpyName, String torchName) {
        this.bytes = bytes;
        this.numpyName = numpyName;
        this.torchName = torchName;
    }

    static Element named(String name) {
        for (Element element : values()) {
            if (name.equals(element.name()) || name.equals(element.numpyName) || name.equals(element.torchName)) {
                return element;
            }
        }
        throw Refusal.invalid(
                "the numbers are of type '%s'; save them as integers, float32 or float64", Counts.brief(name));
    }

    int bytes() {
        return bytes;
    }

    /** The value at an index, or {@link Long#MIN_VALUE} if it is not a whole number that a long can hold. */
    long whole(ByteBuffer data, int index) {
        int at = index * bytes;
        return switch (this) {
            case I8 -> data.get(at);
            case U8 -> Byte.toUnsignedLong(data.get(at));
            case I16 -> data.getShort(at);
            case U16 -> data.getChar(at);
            case I32 -> data.getInt(at);
            case U32 -> Integer.toUnsignedLong(data.getInt(at));
            case I64 -> data.getLong(at);
            case U64 -> data.getLong(at) < 0 ? Long.MIN_VALUE : data.getLong(at);
            case F32 -> whole(data.getFloat(at));
            case F64 -> whole(data.getDouble(at));
        };
    }

    String text(ByteBuffer data, int index) {
        return switch (this) {
            case F32 -> Float.toString(data.getFloat(index * bytes));
            case F64 -> Double.toString(data.getDouble(index * bytes));
            case U64 -> Long.toUnsignedString(data.getLong(index * bytes));
            default -> Long.toString(whole(data, index));
        };
    }

    private static long whole(double value) {
        return value == Math.rint(value) && value < 0x1p63 ? (long) value : Long.MIN_VALUE;
    }
}
