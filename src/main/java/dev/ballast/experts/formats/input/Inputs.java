package dev.ballast.experts.formats.input;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.text.Texts;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;

/** Gets at the bytes of files, within the limits, whatever their packing and text encoding. */
public final class Inputs {
    private static final int PICKLE_START = 0x80;
    private static final int SNIFFED_BYTES = 1024;

    private Inputs() {}

    /** Puts a file's name ahead of a refusal. */
    public static <T> T named(String name, Supplier<T> reading) {
        try {
            return reading.get();
        } catch (Refusal refusal) {
            throw placed(name, refusal);
        }
    }

    public static Refusal placed(String place, Refusal refusal) {
        Refusal placed =
                new Refusal(refusal.kind(), "%s: %s", place.replaceAll("\\p{Cntrl}", "?"), refusal.getMessage());
        refusal.facts().forEach(placed::with);
        return placed;
    }

    public static byte[] bytes(Path file) {
        try (InputStream in = Files.newInputStream(file)) {
            Allowance.checkFile(Files.size(file));
            // A pipe has no size.
            return Files.isRegularFile(file) ? Files.readAllBytes(file) : bounded(in);
        } catch (IOException failure) {
            throw unreadable(failure);
        }
    }

    /** The folder's own files in the order of their names, each read when it is asked for. */
    public static Map<String, Supplier<byte[]>> folder(Path folder, Allowance allowance) {
        Map<String, Supplier<byte[]>> files = new TreeMap<>(Inputs::compareNames);
        try (Stream<Path> listing = Files.list(folder)) {
            for (Path file : listing.filter(Files::isRegularFile)
                    .limit(Allowance.FILES + 1L)
                    .toList()) {
                allowance.takeBytes(Files.size(file));
                files.put(file.getFileName().toString(), () -> bytes(file));
            }
        } catch (IOException failure) {
            throw unreadable(failure);
        }
        Allowance.checkFiles(files.size());
        return files;
    }

    /** Puts step9 ahead of step10. */
    public static int compareNames(String one, String other) {
        int at = 0;
        while (at < Math.min(one.length(), other.length()) && one.charAt(at) == other.charAt(at)) {
            at++;
        }
        int digits = digitsFrom(one, at);
        int otherDigits = digitsFrom(other, at);
        return digits == otherDigits ? one.compareTo(other) : digits - otherDigits;
    }

    private static int digitsFrom(String name, int start) {
        int end = start;
        while (end < name.length() && Character.isDigit(name.charAt(end))) {
            end++;
        }
        return end - start;
    }

    public static boolean startsWith(byte[] content, int... magic) {
        return content.length >= magic.length
                && IntStream.range(0, magic.length).allMatch(at -> content[at] == (byte) magic[at]);
    }

    public static boolean isGzip(byte[] content) {
        return startsWith(content, 0x1f, 0x8b);
    }

    /** Measures the content before keeping any of it, so that a bomb takes no memory. */
    public static byte[] gunzip(byte[] content, Allowance allowance) {
        try (InputStream measured = new GZIPInputStream(new ByteArrayInputStream(content));
                InputStream kept = new GZIPInputStream(new ByteArrayInputStream(content))) {
            byte[] scratch = new byte[1 << 16];
            int size = 0;
            for (int read = 0; read >= 0; read = measured.read(scratch)) {
                size += read;
                Allowance.checkFile(size);
            }
            allowance.takeBytes(size);
            byte[] unpacked = new byte[size];
            new DataInputStream(kept).readFully(unpacked);
            return unpacked;
        } catch (IOException broken) {
            throw Refusal.malformed("the gzip data is cut short or damaged; copy the file again");
        }
    }

    /** Text as UTF-8 with no byte order mark. Windows tools write UTF-16 too. */
    public static byte[] utf8(byte[] content) {
        if (startsWith(content, PICKLE_START)) {
            throw Refusal.invalid(
                    "this is a bare pickle or torch's old format; save it with today's torch.save, or as .npy");
        }
        String text = Texts.decode(content);
        if (text.lastIndexOf('\0', SNIFFED_BYTES) >= 0) {
            throw Refusal.invalid("this is not JSON, CSV, YAML, .pt, .npy, safetensors, zip or gzip");
        }
        return text.getBytes(StandardCharsets.UTF_8);
    }

    public static boolean isJson(byte[] text) {
        for (byte character : text) {
            if (!Character.isWhitespace(character)) {
                return character == '[' || character == '{' || character == '/';
            }
        }
        throw Refusal.invalid("the file is empty");
    }

    private static byte[] bounded(InputStream in) throws IOException {
        byte[] content = in.readNBytes(Allowance.FILE_BYTES + 1);
        Allowance.checkFile(content.length);
        return content;
    }

    private static Refusal unreadable(IOException failure) {
        if (failure instanceof NoSuchFileException) {
            return Refusal.notFound("there is no such file");
        }
        return Refusal.invalid(
                "it cannot be read: %s",
                failure instanceof AccessDeniedException ? "permission denied" : failure.getMessage());
    }
}
