package dev.ballast.experts.formats.containers;

import dev.ballast.experts.formats.input.Allowance;
import dev.ballast.experts.formats.input.Inputs;
import dev.ballast.platform.Refusal;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.LocalDateTime;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.zip.CRC32;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.apache.commons.compress.archivers.zip.ZipArchiveEntry;
import org.apache.commons.compress.archivers.zip.ZipFile;
import org.apache.commons.compress.utils.SeekableInMemoryByteChannel;

/** A zip archive in memory. The JDK's ZipFile needs a file on disk, and its ZipInputStream rejects what torch writes. */
public final class Zip {
    private Zip() {}

    public static boolean matches(byte[] content) {
        return Inputs.startsWith(content, 'P', 'K', 3, 4) || Inputs.startsWith(content, 'P', 'K', 5, 6);
    }

    /** The files in the order of their names. Their stated sizes are checked now, and each is unpacked on demand. */
    public static Map<String, Supplier<byte[]>> entries(byte[] content, Allowance allowance) {
        ZipFile zip = open(content);
        List<ZipArchiveEntry> listed = Collections.list(zip.getEntries());
        Allowance.checkFiles(listed.size());
        Map<String, Supplier<byte[]>> entries = new TreeMap<>(Inputs::compareNames);
        for (ZipArchiveEntry entry : listed) {
            Allowance.checkFile(entry.getSize());
            allowance.takeBytes(Math.max(entry.getSize(), entry.getCompressedSize()));
            if (!entry.isDirectory()) {
                entries.put(entry.getName(), () -> unpack(zip, entry));
            }
        }
        return entries;
    }

    /** The same files always give the same bytes. */
    public static byte[] write(Map<String, byte[]> files) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ZipOutputStream zip = new ZipOutputStream(bytes)) {
            for (Map.Entry<String, byte[]> file : new TreeMap<>(files).entrySet()) {
                ZipEntry entry = new ZipEntry(file.getKey());
                entry.setTimeLocal(LocalDateTime.of(2000, 1, 1, 0, 0));
                zip.putNextEntry(entry);
                zip.write(file.getValue());
            }
        } catch (IOException impossible) {
            throw new UncheckedIOException(impossible);
        }
        return bytes.toByteArray();
    }

    /** It holds nothing but memory, so it is never closed. */
    private static ZipFile open(byte[] content) {
        try {
            return ZipFile.builder()
                    .setSeekableByteChannel(new SeekableInMemoryByteChannel(content))
                    .get();
        } catch (IOException | IllegalArgumentException broken) {
            throw damaged();
        }
    }

    /** Stops at the stated size, so an entry that lies about it fails its checksum and takes no more memory. */
    private static byte[] unpack(ZipFile zip, ZipArchiveEntry entry) {
        boolean stored = entry.getMethod() == ZipEntry.STORED;
        if (entry.getGeneralPurposeBit().usesEncryption() || (!stored && entry.getMethod() != ZipEntry.DEFLATED)) {
            throw Refusal.invalid("the zip is encrypted or packed by an unusual method; make it with plain zip");
        }
        byte[] content = new byte[(int) entry.getSize()];
        try (DataInputStream in = new DataInputStream(zip.getInputStream(entry))) {
            in.readFully(content);
        } catch (IOException | IllegalArgumentException broken) {
            throw damaged();
        }
        CRC32 checksum = new CRC32();
        checksum.update(content);
        // Torch can be told to leave checksums at 0.
        if (entry.getCrc() != checksum.getValue() && (entry.getCrc() != 0 || !stored)) {
            throw damaged();
        }
        return content;
    }

    private static Refusal damaged() {
        return Refusal.malformed("the zip archive (a .pt file is one) is cut short or damaged; copy the file again");
    }
}
