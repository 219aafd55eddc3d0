package dev.ballast.experts.formats.routing;

import dev.ballast.experts.formats.containers.Npy;
import dev.ballast.experts.formats.containers.Tensor;
import dev.ballast.experts.formats.containers.TorchFile;
import dev.ballast.experts.formats.containers.Zip;
import dev.ballast.experts.formats.input.Allowance;
import dev.ballast.experts.formats.input.Inputs;
import dev.ballast.experts.formats.model.ModelLayers;
import dev.ballast.experts.planner.Routing;
import dev.ballast.platform.Refusal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.Supplier;

/** Reads the experts that each token chose, as vLLM and SGLang return them, telling the format from the content. */
public final class RoutingFiles {
    /** What both engines call the array. */
    static final String FIELD = "routed_experts";

    private static final int DEEPEST_PACKING = 2;

    private final Allowance allowance = new Allowance();
    private final RoutingBuilder tokens;

    private RoutingFiles(int experts) {
        tokens = new RoutingBuilder(experts);
    }

    /** The routing of a known model, with a layer for each that has experts. {@code batch} is a step's tokens. */
    public static Routing read(byte[] file, ModelLayers layers, int experts, int batch) {
        return read(file, experts, batch).routingFor(layers);
    }

    public static RoutingSample read(byte[] file, int experts, int batch) {
        RoutingFiles files = new RoutingFiles(experts);
        files.add(file, 0);
        return files.tokens.sample(batch);
    }

    /** A folder's files follow one another in the order of their names. A refusal starts with the path. */
    public static RoutingSample read(Path fileOrFolder, int experts, int batch) {
        RoutingFiles files = new RoutingFiles(experts);
        return Inputs.named(fileOrFolder.toString(), () -> {
            if (Files.isDirectory(fileOrFolder)) {
                files.addAll(Inputs.folder(fileOrFolder, files.allowance), 0);
            } else {
                files.add(Inputs.bytes(fileOrFolder), 0);
            }
            return files.tokens.sample(batch);
        });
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
            Tensor array = Npy.read(content);
            // Token ids and requests' lengths are often saved beside the routing.
            if (depth == 0 || array.shape().length > 1) {
                tokens.add(array);
            }
        } else {
            RoutingReplies.add(Inputs.utf8(content), tokens);
        }
    }

    private void addZip(Map<String, Supplier<byte[]>> entries, int depth) {
        if (TorchFile.matches(entries)) {
            TorchFile file = new TorchFile(entries);
            tokens.add(file.tensor(
                    file.fields().isEmpty() ? file.root() : file.fields().get(FIELD), FIELD));
        } else {
            addAll(entries, depth + 1);
        }
    }

    /** Where some files have the engines' name for routing, the others hold something else. */
    private void addAll(Map<String, Supplier<byte[]>> files, int depth) {
        boolean named = files.keySet().stream().anyMatch(name -> name.contains(FIELD));
        files.forEach((name, content) -> {
            boolean hidden = name.startsWith(".", name.lastIndexOf('/') + 1);
            if (!hidden && (!named || name.contains(FIELD))) {
                Inputs.named(name, () -> {
                    add(content.get(), depth);
                    return name;
                });
            }
        });
    }
}
