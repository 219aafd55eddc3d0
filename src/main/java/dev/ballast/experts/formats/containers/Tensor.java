package dev.ballast.experts.formats.containers;

import dev.ballast.experts.formats.input.Allowance;
import dev.ballast.experts.formats.input.Counts;
import dev.ballast.platform.Refusal;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** A view of numbers in a file. Its offset and strides count elements, and nothing that it states is trusted. */
public record Tensor(Element element, ByteBuffer data, long offset, long[] shape, long[] strides) {
    private static final int AXES = 3;

    /** A tensor whose last axis varies fastest, or its first if it is in Fortran's order. */
    public static Tensor packed(Element element, ByteBuffer data, long[] shape, boolean fortranOrder) {
        long[] strides = new long[shape.length];
        long stride = 1;
        for (int axis = 0; axis < shape.length; axis++) {
            int at = fortranOrder ? axis : shape.length - 1 - axis;
            strides[at] = stride;
            stride *= shape[at];
        }
        return new Tensor(element, data, 0, shape, strides);
    }

    /** The counts as [step][layer][expert], with axes of one put ahead of a matrix or a vector. */
    public List<long[][]> steps(String name, Allowance allowance) {
        return read(name, Counts.Kind.COUNT, 0, allowance);
    }

    /** The values of a tensor of two axes, from {@code least} up. */
    public long[][] matrix(String name, Counts.Kind kind, long least, Allowance allowance) {
        if (shape.length != 2) {
            throw Refusal.invalid("%s has the shape %s; it must have two axes", name, shapeInWords());
        }
        return read(name, kind, least, allowance).get(0);
    }

    /** A number in a tensor of three axes, or {@link Long#MIN_VALUE} if it is not whole. See {@link #requireData}. */
    public long at(int first, int second, int third) {
        return element.whole(data, index(first, second, third));
    }

    public String textAt(int first, int second, int third) {
        return element.text(data, index(first, second, third));
    }

    private int index(int first, int second, int third) {
        return (int) (offset + first * strides[0] + second * strides[1] + third * strides[2]);
    }

    /** The same tensor of three axes, seen with the first two exchanged. */
    public Tensor withFirstAxesSwapped() {
        return new Tensor(element, data, offset, new long[] {shape[1], shape[0], shape[2]}, new long[] {
            strides[1], strides[0], strides[2]
        });
    }

    private List<long[][]> read(String name, Counts.Kind kind, long least, Allowance allowance) {
        if (shape.length == 0 || shape.length > AXES || Arrays.stream(shape).anyMatch(size -> size < 1)) {
            throw Refusal.invalid(
                    "%s has the shape %s; loads are [layer][expert] or [step][layer][expert]", name, shapeInWords());
        }
        long[] size = padded(shape, 1);
        long[] stride = padded(strides, 0);
        Allowance.checkLayers(size[1], name);
        allowance.takeRows(Math.min(size[0], Integer.MAX_VALUE) * size[1], size[2], name);
        requireData(name);
        List<long[][]> steps = new ArrayList<>();
        for (int step = 0; step < size[0]; step++) {
            long[][] rows = new long[(int) size[1]][(int) size[2]];
            for (int row = 0; row < rows.length; row++) {
                long start = offset + step * stride[0] + row * stride[1];
                for (int column = 0; column < rows[row].length; column++) {
                    int index = (int) (start + column * stride[2]);
                    rows[row][column] = element.whole(data, index);
                    if (rows[row][column] < least) {
                        throw kind.refuse(name + place(step, row, column), element.text(data, index));
                    }
                }
            }
            steps.add(rows);
        }
        return steps;
    }

    public void requireData(String name) {
        // In doubles, which cannot overflow.
        double last = (double) offset;
        for (int axis = 0; axis < shape.length; axis++) {
            last += strides[axis] < 0 ? Double.POSITIVE_INFINITY : (shape[axis] - 1.0) * (double) strides[axis];
        }
        if (offset < 0 || (last + 1) * element.bytes() > data.limit()) {
            throw Refusal.malformed(
                    "%s has the shape %s, but only %d bytes of data; the file is cut short",
                    name, shapeInWords(), data.limit());
        }
    }

    private String place(int step, int row, int column) {
        return (shape.length == AXES ? "[" + step + "]" : "") + (shape.length > 1 ? "[" + row + "]" : "") + "[" + column
                + "]";
    }

    private String shapeInWords() {
        return Counts.brief(Arrays.toString(shape));
    }

    private static long[] padded(long[] values, long filler) {
        long[] padded = {filler, filler, filler};
        System.arraycopy(values, 0, padded, AXES - values.length, values.length);
        return padded;
    }
}
