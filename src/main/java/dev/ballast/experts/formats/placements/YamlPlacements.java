package dev.ballast.experts.formats.placements;

import dev.ballast.experts.formats.input.Allowance;
import dev.ballast.experts.formats.input.Counts;
import dev.ballast.experts.formats.model.LayerRows;
import dev.ballast.platform.Refusal;
import java.io.StringReader;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;

/** TensorRT-LLM's load balancer settings. They are read as a tree of text, so no tag can construct an object. */
final class YamlPlacements {
    private static final String ASSIGNMENTS = "initial_global_assignments";
    private static final int LONGEST = 8 << 20;

    private YamlPlacements() {}

    static PlacementFile read(byte[] text) {
        Node settings = parse(text);
        // The settings may also stand inside the engine's own options file.
        for (String section : List.of("moe_config", "load_balancer")) {
            settings = Objects.requireNonNullElse(field(settings, section), settings);
        }
        if (!(field(settings, ASSIGNMENTS) instanceof MappingNode assignments)) {
            throw Refusal.invalid("the file is neither JSON nor TensorRT-LLM's YAML with %s", ASSIGNMENTS);
        }
        Allowance allowance = new Allowance();
        SortedMap<Integer, int[]> rows = new TreeMap<>();
        for (NodeTuple entry : assignments.getValue()) {
            int layer = number(entry.getKeyNode(), Allowance.LAYERS);
            if (!(entry.getValueNode() instanceof SequenceNode experts) || rows.containsKey(layer)) {
                throw Refusal.invalid("layer %d must have one list of experts under %s", layer, ASSIGNMENTS);
            }
            allowance.takeRows(1, experts.getValue().size(), ASSIGNMENTS);
            rows.put(
                    layer,
                    experts.getValue().stream()
                            .mapToInt(expert -> number(expert, Allowance.COLUMNS))
                            .toArray());
        }
        PlacementFile placement = new PlacementFile(
                rows.values().toArray(int[][]::new),
                List.copyOf(rows.keySet()),
                LayerRows.Convention.UNKNOWN,
                0,
                PlacementFile.Extras.NONE);
        Node slots = field(settings, "num_slots");
        if (slots != null && number(slots, Integer.MAX_VALUE) != placement.slots()) {
            throw Refusal.invalid(
                    "num_slots is %d, but the layers list %d", number(slots, Integer.MAX_VALUE), placement.slots());
        }
        return placement;
    }

    private static Node parse(byte[] text) {
        if (text.length > LONGEST) {
            throw Refusal.tooLarge("the YAML is over the limit of %d MiB", LONGEST >> 20);
        }
        LoaderOptions options = new LoaderOptions();
        options.setCodePointLimit(LONGEST);
        // PyYAML writes a list that layers share once, and an alias for each of the others.
        options.setMaxAliasesForCollections(Allowance.LAYERS);
        try {
            Node root = new Yaml(options).compose(new StringReader(new String(text, StandardCharsets.UTF_8)));
            if (root == null) {
                throw Refusal.invalid("the file has only comments");
            }
            return root;
        } catch (YAMLException broken) {
            throw Refusal.malformed("the file is neither JSON nor valid YAML: %.300s", broken.getMessage());
        }
    }

    private static @Nullable Node field(Node parent, String name) {
        if (parent instanceof MappingNode mapping) {
            for (NodeTuple entry : mapping.getValue()) {
                if (entry.getKeyNode() instanceof ScalarNode key
                        && key.getValue().equals(name)) {
                    return entry.getValueNode();
                }
            }
        }
        return null;
    }

    private static int number(Node node, int below) {
        String text = node instanceof ScalarNode scalar ? scalar.getValue() : "a list or a mapping";
        boolean digits = !text.isEmpty() && text.length() < 10 && text.chars().allMatch(c -> c >= '0' && c <= '9');
        if (!digits || Integer.parseInt(text) >= below) {
            throw Refusal.invalid(
                    "line %d has '%s', where a whole number below %d belongs",
                    node.getStartMark().getLine() + 1, Counts.brief(text), below);
        }
        return Integer.parseInt(text);
    }
}
