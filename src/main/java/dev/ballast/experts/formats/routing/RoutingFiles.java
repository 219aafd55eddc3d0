package dev.ballast.experts.formats.routing;

import static java.util.Objects.requireNonNull;

import dev.ballast.experts.formats.containers.Npy;
import dev.ballast.experts.formats.containers.Safetensors;
import dev.ballast.experts.formats.containers.Tensor;
import dev.ballast.experts.formats.containers.TorchFile;
import dev.ballast.experts.formats.containers.Zip;
import dev.ballast.experts.formats.input.Allowance;
import dev.ballast.experts.formats.input.Counts;
import dev.ballast.experts.formats.input.Inputs;
import dev.ballast.experts.formats.loads.SglangRecords;
import dev.ballast.experts.formats.model.ModelLayers;
import dev.ballast.experts.planner.Routing;
import dev.ballast.platform.Refusal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Reads the experts that each token chose, as vLLM and SGLang return them, telling the format from the content. */
public final class RoutingFiles {
    /** What both engines call the array. */
    static final String FIELD = "routed_experts";

    private static final int DEEPEST_PACKING = 2;

    private final Allowance allowance = new Allowance();
    private final RoutingBuilder tokens;
    private final SglangPasses passes = new SglangPasses();

    /**
     * What a file of routing cannot say itself.
     *
     * @param zeroExperts further experts that a token may pick, which have no weights
     * @param batch the tokens of a step
     * @param model null if its layers are unknown
     */
    public record Context(
            int experts,
            int zeroExperts,
            int batch,
            @Nullable ModelLayers model) {}

    private RoutingFiles(Context context) {
        tokens = new RoutingBuilder(context);
    }

    /** The routing of a known model, with a layer for each that has experts. {@code batch} is a step's tokens. */
    public static Routing read(byte[] file, ModelLayers layers, int experts, int zeroExperts, int batch) {
        return read(file, new Context(experts, zeroExperts, batch, layers)).routingFor(layers);
    }

    public static RoutingSample read(byte[] file, Context context) {
        RoutingFiles files = new RoutingFiles(context);
        files.add(file, 0);
        return files.sample(context.batch());
    }

    /** A folder's files follow one another in the order of their names. A refusal starts with the path. */
    public static RoutingSample read(Path fileOrFolder, Context context) {
        RoutingFiles files = new RoutingFiles(context);
        return Inputs.named(fileOrFolder.toString(), () -> {
            if (Files.isDirectory(fileOrFolder)) {
                files.addAll(Inputs.folder(fileOrFolder, files.allowance), 0);
            } else {
                files.add(Inputs.bytes(fileOrFolder), 0);
            }
            return files.sample(context.batch());
        });
    }

    private RoutingSample sample(int batch) {
        passes.addTo(tokens);
        return tokens.sample(batch);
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
                tokens.addSaved(array);
            }
        } else if (Safetensors.matches(content)) {
            Map<String, Tensor> tensors = Safetensors.read(content);
            tokens.addSaved(requireNonNull(tensors.get(routingKey(tensors.keySet()))));
        } else {
            RoutingReplies.add(Inputs.utf8(content), tokens);
        }
    }

    private void addZip(Map<String, Supplier<byte[]>> entries, int depth) {
        if (TorchFile.matches(entries)) {
            addTorch(new TorchFile(entries));
        } else {
            addAll(entries, depth + 1);
        }
    }

    private void addTorch(TorchFile file) {
        if (SglangRecords.matches(file)) {
            SglangRecords records = new SglangRecords(file);
            records.doubts().forEach(tokens::note);
            passes.add(records);
            return;
        }
        Map<?, ?> fields = file.fields();
        Object saved = fields.isEmpty() ? file.root() : fields.get(routingKey(fields.keySet()));
        // A list has a tensor for each request.
        for (Object tensor : saved instanceof List<?> list ? list : Collections.singletonList(saved)) {
            tokens.addSaved(file.tensor(tensor, "the routing"));
        }
    }

    private static String routingKey(Set<?> keys) {
        List<String> names = keys.stream().map(String::valueOf).toList();
        if (names.contains("logical_count")) {
            throw Refusal.invalid("this file has counts and no single tokens; give it as loads, and not as routing")
                    .with("holds", "counts");
        }
        return names.stream()
                .filter(name -> names.size() == 1 || name.equals(FIELD) || name.startsWith("topk_ids"))
                .findFirst()
                .orElseThrow(() -> Refusal.invalid(
                        "the file has the keys [%s]; routing is one tensor of [token][layer][pick], alone or under %s",
                        Counts.brief(String.join(", ", names)), FIELD));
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
