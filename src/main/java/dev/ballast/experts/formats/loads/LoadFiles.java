package dev.ballast.experts.formats.loads;

import dev.ballast.experts.formats.containers.Npy;
import dev.ballast.experts.formats.containers.Safetensors;
import dev.ballast.experts.formats.containers.TorchFile;
import dev.ballast.experts.formats.containers.Zip;
import dev.ballast.experts.formats.input.Allowance;
import dev.ballast.experts.formats.input.Inputs;
import dev.ballast.experts.formats.input.Json;
import dev.ballast.platform.Refusal;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.Supplier;
import tools.jackson.core.JsonParser;

/** Reads expert loads, telling the format from the content. */
public final class LoadFiles {
    /** Enough for a gzipped file in a zipped folder. */
    private static final int DEEPEST_PACKING = 2;

    private final Allowance allowance = new Allowance();
    private final TraceBuilder tally = new TraceBuilder(allowance);

    private LoadFiles() {}

    public static LoadTrace read(byte[] content) {
        LoadFiles files = new LoadFiles();
        files.add(content, 0);
        return files.tally.trace();
    }

    /** A refusal starts with the path. */
    public static LoadTrace read(Path fileOrFolder) {
        return Inputs.named(fileOrFolder.toString(), () -> {
            if (!Files.isDirectory(fileOrFolder)) {
                return read(Inputs.bytes(fileOrFolder));
            }
            LoadFiles files = new LoadFiles();
            files.addAll(Inputs.folder(fileOrFolder, files.allowance), 0);
            return files.tally.trace();
        });
    }

    /** Reads any JSON form of loads as one value of a larger document. The parser stands on its first token. */
    public static LoadTrace read(JsonParser in) {
        return ExpertIds.refuseAsCounts(JsonLoads.read(in, new Allowance())).unlessRunningTotals();
    }

    private void add(byte[] content, int depth) {
        if (depth > DEEPEST_PACKING) {
            throw Refusal.invalid("archives are nested over %d deep; unpack them", DEEPEST_PACKING);
        }
        if (Inputs.isGzip(content)) {
            add(Inputs.gunzip(content, allowance), depth + 1);
        } else if (Zip.matches(content)) {
            addZip(Zip.entries(content, allowance), depth);
        } else if (Npy.matches(content)) {
            tally.append(LoadTrace.of(Npy.read(content).steps("the array", allowance)));
        } else if (Safetensors.matches(content)) {
            TensorLoads.addSafetensors(Safetensors.read(content), tally, allowance);
        } else {
            byte[] text = Inputs.utf8(content);
            if (Inputs.isJson(text)) {
                tally.append(Json.read(text, in -> JsonLoads.read(in, allowance)));
            } else {
                CsvLoads.add(new String(text, StandardCharsets.UTF_8), tally, allowance);
            }
        }
    }

    private void addZip(Map<String, Supplier<byte[]>> entries, int depth) {
        if (TorchFile.matches(entries)) {
            TensorLoads.addTorch(new TorchFile(entries), tally, allowance);
        } else if (entries.containsKey("[Content_Types].xml") || entries.containsKey("content.xml")) {
            throw Refusal.invalid("this is a spreadsheet's own format; save the sheet as CSV");
        } else {
            addAll(entries, depth + 1);
        }
    }

    private void addAll(Map<String, Supplier<byte[]>> files, int depth) {
        // TensorRT-LLM may put other tensors beside its counts.
        boolean tensorRt = files.keySet().stream().anyMatch(LoadFiles::isRankStatistics);
        files.forEach((name, content) -> {
            String base = baseName(name);
            if (base.equals("meta_info.json")) {
                tally.expectExperts(Inputs.named(name, () -> declaredExperts(content.get())));
            } else if (tensorRt ? isRankStatistics(name) : !base.startsWith(".")) {
                Inputs.named(name, () -> {
                    add(content.get(), depth);
                    return name;
                });
            }
        });
    }

    private static int declaredExperts(byte[] metaInfo) {
        return Json.read(Inputs.utf8(metaInfo), in -> {
            int[] experts = {0};
            Json.eachField(in, "the file", name -> {
                if (name.equals("num_experts")) {
                    experts[0] = Json.number(in, name, Allowance.COLUMNS);
                }
            });
            return experts[0];
        });
    }

    private static boolean isRankStatistics(String name) {
        return baseName(name).startsWith("rank") && name.endsWith(".safetensors");
    }

    private static String baseName(String name) {
        return name.substring(Math.max(name.lastIndexOf('/'), name.lastIndexOf('\\')) + 1);
    }
}
