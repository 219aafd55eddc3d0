package dev.ballast.federation;

import de.siegmar.fastcsv.reader.CsvReader;
import de.siegmar.fastcsv.reader.NamedCsvRecord;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** The recorded texts, device speeds and online times. They describe different people, so a seed pairs them. */
record Population(List<Text> texts, int[] heldOut, List<Speed> speeds, List<List<Stay>> traces) {
    private static final double TRAINING_SHARE = 0.9;
    private static final int HELD_OUT_STRIDE = 5;

    record Speed(double inferenceMillis, double kilobitsPerSecond) {
        /** As in FedScale, training costs three times inference. */
        double samplesPerSecond() {
            return 1000 / (3 * inferenceMillis);
        }
    }

    record Stay(double from, double until) {}

    record Text(int[] examples, int[] heldOut) {}

    record Device(String id, int[] examples, int[] heldOut, Speed speed, List<Stay> stays) {}

    /** The first nine tenths of each role's text are its own. Every fifth position of the rest is held out. */
    static Population read(Path folder) throws IOException {
        Map<Integer, StringBuilder> roles = new TreeMap<>();
        for (NamedCsvRecord row : rows(folder.resolve("shakespeare_by_role.csv"))) {
            roles.computeIfAbsent(Integer.parseInt(row.getField("client_id")), id -> new StringBuilder())
                    .append(row.getField("text"))
                    .append('\n');
        }
        List<Text> texts = new ArrayList<>();
        for (StringBuilder role : roles.values()) {
            int[] examples = CharacterModel.examples(role.toString());
            int own = (int) Math.ceil(TRAINING_SHARE * examples.length);
            if (own > 0) {
                IntStream heldOut = IntStream.iterate(own, at -> at < examples.length, at -> at + HELD_OUT_STRIDE);
                texts.add(new Text(
                        Arrays.copyOf(examples, own),
                        heldOut.map(at -> examples[at]).toArray()));
            }
        }
        List<Speed> speeds = rows(folder.resolve("fedscale_device_capacity_190.csv")).stream()
                .map(row -> new Speed(number(row, "compute_ms_per_sample"), number(row, "bandwidth_kbps")))
                .toList();
        Map<String, List<Stay>> traces = new TreeMap<>();
        for (NamedCsvRecord row : rows(folder.resolve("flash_availability_300.csv"))) {
            traces.computeIfAbsent(row.getField("device"), device -> new ArrayList<>())
                    .add(new Stay(number(row, "online_from_s"), number(row, "online_until_s")));
        }
        int[] heldOut = texts.stream()
                .flatMapToInt(text -> Arrays.stream(text.heldOut()))
                .toArray();
        return new Population(texts, heldOut, speeds, List.copyOf(traces.values()));
    }

    List<Device> pair(Random random) {
        List<Speed> someSpeeds = new ArrayList<>(speeds);
        List<List<Stay>> someTraces = new ArrayList<>(traces);
        Collections.shuffle(someSpeeds, random);
        Collections.shuffle(someTraces, random);
        return IntStream.range(0, texts.size())
                .mapToObj(index -> new Device(
                        "role-" + index,
                        texts.get(index).examples(),
                        texts.get(index).heldOut(),
                        someSpeeds.get(index % someSpeeds.size()),
                        someTraces.get(index % someTraces.size())))
                .toList();
    }

    private static List<NamedCsvRecord> rows(Path file) throws IOException {
        try (CsvReader<NamedCsvRecord> reader = CsvReader.builder().ofNamedCsvRecord(file)) {
            return reader.stream().toList();
        }
    }

    private static double number(NamedCsvRecord row, String column) {
        return Double.parseDouble(row.getField(column));
    }
}
