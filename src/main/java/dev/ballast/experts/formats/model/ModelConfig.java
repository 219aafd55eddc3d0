package dev.ballast.experts.formats.model;

import dev.ballast.experts.formats.input.Inputs;
import dev.ballast.experts.formats.input.Json;
import dev.ballast.platform.Refusal;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonParser;

/**
 * What a model's Hugging Face configuration says about its experts.
 *
 * @param experts the routed experts of a layer
 * @param groups the groups that the router picks among first, or 0
 * @param groupPicks how many of those groups a token may pick from, or 0
 * @param zeroExperts experts that a token may pick, but that have no weights and take no slots
 * @param picks the experts that a token picks, or null if the file does not say
 * @param hidden the numbers that a token brings to an expert, or 0 if the file does not say
 * @param expertWeights the number of weights in one expert, or 0 if the file does not say
 * @param expertBytes their size without their scales, or null if the file does not say how many bits they have
 */
public record ModelConfig(
        ModelLayers layers,
        int experts,
        int groups,
        int groupPicks,
        int sharedExperts,
        int zeroExperts,
        @Nullable Integer picks,
        int hidden,
        long expertWeights,
        @Nullable Long expertBytes) {
    /** Returns {@code sharedExperts} if ranks that hold one each can hold them all. */
    public static int requirePinnable(int sharedExperts, int ranks) {
        if (sharedExperts < 1 || sharedExperts > ranks) {
            throw Refusal.invalid(
                    "a mixed placement needs from 1 to %d shared experts, but the model has %d", ranks, sharedExperts);
        }
        return sharedExperts;
    }

    public static ModelConfig read(byte[] content) {
        byte[] text = Inputs.utf8(content);
        if (!Inputs.isJson(text)) {
            throw Refusal.invalid("this is not JSON; give the model's config.json");
        }
        return Json.read(text, ModelConfig::read);
    }

    /** Takes config.json or the model's folder. A refusal starts with the path. */
    public static ModelConfig read(Path fileOrFolder) {
        Path file = Files.isDirectory(fileOrFolder) ? fileOrFolder.resolve("config.json") : fileOrFolder;
        return Inputs.named(file.toString(), () -> read(Inputs.bytes(file)));
    }

    /** Reads a configuration as one value of a larger document. The parser stands on its first token. */
    public static ModelConfig read(JsonParser in) {
        return new HuggingFaceConfig(in).model();
    }
}
