package dev.ballast.platform.text;

import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.commons.io.ByteOrderMark;
import org.apache.commons.io.input.BOMInputStream;

/** The one place where a user's bytes become text. */
public final class Texts {
    private Texts() {}

    /** UTF-8, unless a byte order mark says UTF-16, as Windows tools write it. The mark is dropped. */
    public static String decode(byte[] content) {
        try (BOMInputStream in = BOMInputStream.builder()
                .setByteArray(content)
                .setByteOrderMarks(ByteOrderMark.UTF_8, ByteOrderMark.UTF_16LE, ByteOrderMark.UTF_16BE)
                .get()) {
            String charset = requireNonNullElse(in.getBOMCharsetName(), "UTF-8");
            return new String(in.readAllBytes(), charset);
        } catch (IOException impossible) {
            throw new UncheckedIOException(impossible);
        }
    }
}
