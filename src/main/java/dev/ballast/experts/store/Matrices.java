package dev.ballast.experts.store;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.CodedOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;

/** The stored form of a matrix, all in zigzag varints: the number of rows, then each row's length and values. */
public final class Matrices {
    private Matrices() {}

    public static byte[] pack(long[][] matrix) {
        int size = CodedOutputStream.computeSInt64SizeNoTag(matrix.length);
        for (long[] row : matrix) {
            size += CodedOutputStream.computeSInt64SizeNoTag(row.length);
            for (long value : row) {
                size += CodedOutputStream.computeSInt64SizeNoTag(value);
            }
        }
        byte[] bytes = new byte[size];
        CodedOutputStream out = CodedOutputStream.newInstance(bytes);
        try {
            out.writeSInt64NoTag(matrix.length);
            for (long[] row : matrix) {
                out.writeSInt64NoTag(row.length);
                for (long value : row) {
                    out.writeSInt64NoTag(value);
                }
            }
        } catch (IOException impossible) {
            throw new UncheckedIOException(impossible);
        }
        return bytes;
    }

    public static byte[] pack(int[][] matrix) {
        long[][] wide = new long[matrix.length][];
        for (int index = 0; index < matrix.length; index++) {
            int[] row = matrix[index];
            wide[index] = new long[row.length];
            Arrays.setAll(wide[index], column -> row[column]);
        }
        return pack(wide);
    }

    public static long[][] unpack(byte[] bytes) {
        CodedInputStream in = CodedInputStream.newInstance(bytes);
        try {
            long[][] matrix = new long[in.readSInt32()][];
            for (int index = 0; index < matrix.length; index++) {
                long[] row = new long[in.readSInt32()];
                for (int column = 0; column < row.length; column++) {
                    row[column] = in.readSInt64();
                }
                matrix[index] = row;
            }
            return matrix;
        } catch (IOException corrupt) {
            throw new UncheckedIOException("a stored matrix is corrupt", corrupt);
        }
    }

    public static int[][] unpackInts(byte[] bytes) {
        long[][] wide = unpack(bytes);
        int[][] matrix = new int[wide.length][];
        for (int index = 0; index < wide.length; index++) {
            long[] row = wide[index];
            matrix[index] = new int[row.length];
            Arrays.setAll(matrix[index], column -> Math.toIntExact(row[column]));
        }
        return matrix;
    }
}
