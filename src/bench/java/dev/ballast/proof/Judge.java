package dev.ballast.proof;

import dev.ballast.proof.Fact.Claim;
import dev.ballast.proof.Fact.Cut;
import dev.ballast.proof.Fact.Kill;
import dev.ballast.proof.Fact.Reading;
import dev.ballast.proof.Fact.Surprise;
import dev.ballast.proof.Fact.Tally;
import dev.ballast.proof.Fact.Write;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Gives the verdict on a run from what its clients saw. It knows nothing of the servers. */
final class Judge {
    private final List<Fact> facts;
    private final Set<String> ledgers;

    /** Each of {@code ledgers} must have been written to before, between and after the kills. */
    Judge(List<Fact> facts, Set<String> ledgers) {
        this.facts = facts;
        this.ledgers = new TreeSet<>(ledgers);
    }

    List<String> violations() {
        return Stream.of(
                        gaps(),
                        miscounts(),
                        contradictions(),
                        setbacks(),
                        all(Surprise.class).map(Surprise::what))
                .flatMap(Function.identity())
                .toList();
    }

    String summary() {
        return "kills %s; %d requests cut or refused; acknowledged writes %s; %d claims; %d readings"
                .formatted(
                        countBy(all(Kill.class), Kill::victim),
                        all(Cut.class).count(),
                        countBy(all(Write.class).filter(Write::acknowledged), Write::ledger),
                        all(Claim.class).count(),
                        all(Reading.class).count());
    }

    /** A run that proves nothing fails. */
    private Stream<String> gaps() {
        List<String> found = new ArrayList<>();
        long[] kills = all(Kill.class).mapToLong(Kill::at).sorted().toArray();
        if (kills.length == 0 || all(Cut.class).findAny().isEmpty()) {
            found.add("no kill cut a request");
        }
        for (String ledger : ledgers) {
            Set<Long> busy = all(Write.class)
                    .filter(write -> write.acknowledged() && write.ledger().equals(ledger))
                    .map(write -> Arrays.stream(kills)
                            .filter(kill -> kill < write.at())
                            .count())
                    .collect(Collectors.toSet());
            LongStream.rangeClosed(0, kills.length)
                    .filter(kill -> !busy.contains(kill))
                    .forEach(kill ->
                            found.add("no write to %s was acknowledged after %d kills".formatted(ledger, kill)));
        }
        return found.stream();
    }

    private Stream<String> miscounts() {
        Map<String, Boolean> sent = all(Write.class)
                .collect(Collectors.toMap(
                        write -> write.ledger() + " " + write.id(), Write::acknowledged, Boolean::logicalOr));
        Map<String, Long> applied = all(Tally.class)
                .collect(Collectors.toMap(tally -> tally.ledger() + " " + tally.id(), Tally::times, Long::sum));
        List<String> found = new ArrayList<>();
        sent.forEach((write, acknowledged) -> {
            if (acknowledged && applied.getOrDefault(write, 0L) == 0) {
                found.add(write + " was acknowledged and lost");
            }
        });
        applied.forEach((write, times) -> {
            if (times > 0 && !sent.containsKey(write)) {
                found.add(write + " was never sent");
            } else if (times > 1) {
                found.add(write + " counted " + times + " times");
            }
        });
        return found.stream().sorted();
    }

    private Stream<String> contradictions() {
        Map<String, Set<String>> answers = new TreeMap<>();
        all(Claim.class)
                .forEach(claim -> answers.computeIfAbsent(claim.subject(), key -> new TreeSet<>())
                        .add(claim.answer()));
        return answers.entrySet().stream()
                .filter(subject -> subject.getValue().size() > 1)
                .map(subject -> subject.getKey() + " was both " + String.join(" and ", subject.getValue()));
    }

    /** Readings that overlap in time may come in either order. */
    private Stream<String> setbacks() {
        List<String> found = new ArrayList<>();
        all(Reading.class).collect(Collectors.groupingBy(Reading::counter)).forEach((counter, readings) -> {
            Queue<Reading> byEnd = new PriorityQueue<>(Comparator.comparingLong(Reading::to));
            byEnd.addAll(readings);
            long highest = Long.MIN_VALUE;
            for (Reading reading : readings.stream()
                    .sorted(Comparator.comparingLong(Reading::from))
                    .toList()) {
                while (!byEnd.isEmpty() && byEnd.peek().to() < reading.from()) {
                    highest = Math.max(highest, byEnd.remove().value());
                }
                if (reading.value() < highest) {
                    found.add("%s fell from %d to %d".formatted(counter, highest, reading.value()));
                }
            }
        });
        return found.stream();
    }

    private <T extends Fact> Stream<T> all(Class<T> kind) {
        return facts.stream().filter(kind::isInstance).map(kind::cast);
    }

    private static <T> Map<String, Long> countBy(Stream<T> items, Function<T, String> key) {
        return items.collect(Collectors.groupingBy(key, TreeMap::new, Collectors.counting()));
    }
}
