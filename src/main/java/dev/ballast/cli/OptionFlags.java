package dev.ballast.cli;

import dev.ballast.experts.offline.Flag;
import dev.ballast.experts.offline.PlanOptions;
import dev.ballast.platform.Refusal;
import io.swagger.v3.oas.annotations.media.Schema;
import java.lang.reflect.RecordComponent;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import picocli.CommandLine.IModelTransformer;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/** Gives {@code plan} and {@code replay} a flag for each of the {@link PlanOptions} that asks for one. */
final class OptionFlags implements IModelTransformer {
    @Override
    public CommandSpec transform(CommandSpec command) {
        for (RecordComponent option : flagged()) {
            Flag flag = option.getAnnotation(Flag.class);
            boolean list = option.getType() == List.class;
            String description =
                    option.getAccessor().getAnnotation(Schema.class).description();
            if (flag.replay() || command.name().equals("plan")) {
                command.addOption(OptionSpec.builder(name(option))
                        .type(list ? String.class : option.getType())
                        .paramLabel(flag.value())
                        .required(flag.required())
                        .description(description + (list ? ", such as 0-2,7 or none." : "."))
                        .build());
            }
        }
        return command;
    }

    /** The options that the command line gives, by their names. */
    static Map<String, Object> values(CommandSpec command) {
        Map<String, Object> values = new HashMap<>();
        for (RecordComponent option : flagged()) {
            OptionSpec given = command.commandLine().getParseResult().matchedOption(name(option));
            if (given != null) {
                values.put(
                        option.getName(),
                        option.getType() == List.class ? numbers(name(option), given.getValue()) : given.getValue());
            }
        }
        return values;
    }

    private static List<RecordComponent> flagged() {
        return Arrays.stream(PlanOptions.class.getRecordComponents())
                .filter(option -> option.isAnnotationPresent(Flag.class))
                .toList();
    }

    private static String name(RecordComponent option) {
        String own = option.getAnnotation(Flag.class).name();
        return own.isEmpty()
                ? "--" + option.getName().replaceAll("[A-Z]", "-$0").toLowerCase(Locale.ROOT)
                : own;
    }

    static List<Integer> numbers(String flag, String list) {
        BitSet numbers = new BitSet();
        for (String part : list.isBlank() || list.equals("none") ? new String[0] : list.split(",", -1)) {
            String[] ends = part.strip().split("-", -1);
            if (!part.strip().matches("\\d{1,6}(-\\d{1,6})?")
                    || Integer.parseInt(ends[0]) > Integer.parseInt(ends[ends.length - 1])) {
                throw Refusal.invalid("%s is '%s'; list numbers and rising ranges, such as 0-2,7", flag, list);
            }
            numbers.set(Integer.parseInt(ends[0]), Integer.parseInt(ends[ends.length - 1]) + 1);
        }
        return numbers.stream().boxed().toList();
    }
}
