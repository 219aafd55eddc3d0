package dev.ballast.roster.rules;

import dev.ballast.platform.Words;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Who has come, who is missing and who went silent, in lists and in words. */
public final class Attendance {
    private final RosterData data;
    private final Quota quota;
    private final List<Member> present;
    private final List<Shortfall> missing;
    private final List<String> absent;
    private final List<String> addressWarnings;
    private final String awaited;
    private final String summary;

    public Attendance(RosterData data) {
        this.data = data;
        quota = data.quota();
        present = data.members().values().stream().filter(Member::present).toList();
        missing = data.state() == RosterState.FORMING
                ? Arrays.stream(Role.values())
                        .flatMap(role -> shortfall(role).stream())
                        .toList()
                : List.of();
        absent = findAbsent();
        addressWarnings = AddressWarnings.of(present, Member::endpoint, Member::name);
        awaited = describeAwaited();
        summary = summarize();
    }

    public List<Shortfall> missing() {
        return missing;
    }

    public List<String> absent() {
        return absent;
    }

    public List<String> addressWarnings() {
        return addressWarnings;
    }

    public String summary() {
        return summary;
    }

    public List<String> names(Predicate<Member> which) {
        return data.members().values().stream()
                .filter(which)
                .map(Member::name)
                .sorted()
                .toList();
    }

    /** What an operator should look at. */
    public List<String> concerns(String job, Instant now) {
        List<String> concerns = new ArrayList<>();
        concerns.addAll(quota.protocol().concerns(job, data));
        if (!awaited.isEmpty() && data.progress().arrivals() > 0) {
            concerns.add(
                    "waiting " + Words.roughly(Duration.between(data.progress().since(), now)) + " for " + awaited);
        }
        List<String> silent = names(member -> member.state() == MemberState.SILENT
                && !member.since().isBefore(data.generation().formedAt()));
        if (!silent.isEmpty() && data.state() != RosterState.FINISHED) {
            concerns.add(Words.list(silent) + " went silent");
        }

        concerns.addAll(data.progress().refusals());
        concerns.addAll(addressWarnings);
        Map<String, Set<String>> warned = new TreeMap<>();
        present.forEach(member -> member.warnings()
                .forEach(warning ->
                        warned.computeIfAbsent(warning, text -> new TreeSet<>()).add(member.name())));
        warned.entrySet().stream()
                .limit(8)
                .forEach(warning -> concerns.add(Words.list(warning.getValue()) + ": " + warning.getKey()));
        return concerns;
    }

    private boolean declines(Member member) {
        return member.protocol().declines(data.settings());
    }

    private Optional<Shortfall> shortfall(Role role) {
        int least = quota.least(role);
        int count = least;
        BitSet open = new BitSet();
        open.set(0, least);
        for (Member member : present) {
            if (member.role() == role && member.registration().fitsIn(least) && !declines(member)) {
                count--;
                Integer wanted = member.registration().wanted();
                Integer place = wanted != null ? wanted : member.position();
                if (place != null) {
                    open.clear(place);
                }
            }
        }
        return count <= 0
                ? Optional.empty()
                : Optional.of(new Shortfall(
                        role,
                        count,
                        open.cardinality() == count ? open.stream().boxed().toList() : List.of()));
    }

    private List<String> findAbsent() {
        if (data.state() != RosterState.FORMING && data.state() != RosterState.RUNNING) {
            return List.of();
        }
        Stream<String> seated = Arrays.stream(Role.values()).flatMap(role -> data.generation().names(role).stream());
        return Stream.concat(data.settings().expected().stream(), seated)
                .filter(name -> !Optional.ofNullable(data.members().get(name))
                        .map(Member::present)
                        .orElse(false))
                .distinct()
                .sorted()
                .toList();
    }

    private String describeAwaited() {
        String places = missing.stream()
                .map(gap -> gap.indexes().isEmpty()
                        ? Words.count(gap.count(), "more " + quota.noun(gap.role()))
                        : Words.naming(quota.noun(gap.role()), gap.indexes()))
                .collect(Collectors.joining(", and "));
        return places.isEmpty() || absent.isEmpty() ? places : places + " (not here: " + Words.list(absent) + ")";
    }

    private String summarize() {
        Generation generation = data.generation();
        String lastCall = data.progress().lastCall() ? "; last call for more workers" : "";
        return switch (data.state()) {
            case FORMING ->
                data.settings().declared()
                        ? counts() + " have come" + (awaited.isEmpty() ? lastCall : "; waiting for " + awaited)
                        : "no size is declared, and " + Words.count(present.size(), "member") + " came";
            case RUNNING -> {
                long spares = present.stream()
                        .filter(member -> member.state() == MemberState.SPARE)
                        .count();
                yield "generation " + generation.number() + " has " + generation.sizes(quota.noun(Role.WORKER))
                        + (spares == 0 ? "" : ", with " + Words.count(spares, "spare")) + lastCall;
            }
            case FINISHING ->
                "generation " + generation.number() + " is finishing; still at work: "
                        + Words.list(names(member -> member.state() == MemberState.ASSIGNED));
            case FINISHED -> "finished after " + Words.count(generation.number(), "generation");
        };
    }

    private String counts() {
        List<String> parts = new ArrayList<>();
        for (Role role : Role.values()) {
            if (quota.most(role) > 0) {
                long come =
                        present.stream().filter(member -> member.role() == role).count();
                String range = quota.least(role) < quota.most(role) ? quota.least(role) + " to " : "";
                parts.add(come + " of " + range + Words.count(quota.most(role), quota.noun(role)));
            }
        }
        return Words.list(parts);
    }
}
