package dev.ballast.experts.formats;

import dev.ballast.platform.Refusal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Reads expert loads, telling the format from the content. */
public final class LoadFiles {
    private LoadFiles() {}

    public static LoadTrace read(byte[] content) {
        return JsonLoads.read(content, new Allowance());
    }

    public static LoadTrace read(Path fileOrFolder) {
        try {
            return read(Files.readAllBytes(fileOrFolder));
        } catch (IOException unreadable) {
            throw Refusal.invalid("cannot read %s: %s", fileOrFolder, unreadable);
        }
    }
}
