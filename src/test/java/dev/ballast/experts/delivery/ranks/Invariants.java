package dev.ballast.experts.delivery.ranks;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.MemoryJob;
import dev.ballast.experts.rules.Placement;
import dev.ballast.experts.rules.loads.Sender;
import dev.ballast.experts.rules.ranks.Fetch;
import dev.ballast.experts.rules.ranks.Instruction;
import dev.ballast.experts.rules.ranks.RankCalls;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** What must hold in a {@link DeliverySimulation}, whatever goes wrong. */
record Invariants(SimulatedRank[] processes) {
    void everySlotHoldsTheWeightsThatItsPlacementSays(ExpertJob job) {
        job.rankSet()
                .aliveRanks()
                .filter(rank -> isServing(job, rank) && !job.holdings().isBehind(rank))
                .forEach(rank -> holds(job, processes[rank], job.live()));
    }

    void aRankSwitchesToTheRightWeightsNoEarlierThanItOffered(ExpertJob job, SimulatedRank process, Instruction told) {
        holds(job, process, job.planOf(job.rearrangement(told.rearrangement())).to());
        require(
                told.atStep() >= process.offeredStep,
                "rank " + process.rank + " switches before the step that it offered");
    }

    void everySourceHoldsItsExpert(ExpertJob job, Instruction told) {
        for (Instruction.LayerAssignment part : told.layers()) {
            for (Fetch fetch : part.fetch()) {
                Integer source = fetch.sourceRank();
                if (source != null && isKnown(job, source)) {
                    require(
                            isServing(job, source)
                                    && processes[source].weightsAt(part.layer(), fetch.sourceSlot()) == fetch.expert(),
                            "the source lacks the expert: " + fetch);
                }
            }
        }
    }

    void atMostOneIsInFlight(MemoryJob stored) {
        require(stored.inFlight().size() <= 1, "several rearrangements are in flight");
    }

    void onlyNamedDeadRanksEndARearrangement(List<Long> inFlightBefore, MemoryJob stored) {
        require(
                stored.inFlight().containsAll(inFlightBefore),
                "a request that named no dead rank ended a rearrangement");
    }

    /** It can be judged only while every participant is being told to stage. */
    void sendsAndFiguresMatchTheFetches(ExpertJob job, Rearrangement staging) {
        Set<List<Integer>> fetched = new HashSet<>();
        Set<List<Integer>> sent = new HashSet<>();
        int moves = 0;
        for (int rank : staging.participants().ranks().stream().toArray()) {
            Instruction told = RankCalls.instruction(job, rank, null);
            if (told.action() != Instruction.Action.STAGE) {
                return;
            }
            for (Instruction.LayerAssignment part : told.layers()) {
                moves += part.fetch().size();
                part.fetch().stream()
                        .filter(fetch -> fetch.sourceRank() != null)
                        .forEach(fetch -> fetched.add(List.of(
                                part.layer(),
                                fetch.expert(),
                                fetch.sourceRank(),
                                fetch.sourceSlot(),
                                rank,
                                fetch.slot())));
                part.send()
                        .forEach(send -> sent.add(List.of(
                                part.layer(), send.expert(), rank, send.slot(), send.targetRank(), send.targetSlot())));
            }
        }
        require(sent.equals(fetched), "the sends are not the fetches");
        require(
                moves == staging.figures().moves()
                        && moves - fetched.size() == staging.figures().fromDisk(),
                "the figures are not the fetches");
    }

    boolean atRest(ExpertJob job) {
        return job.inFlight().isEmpty()
                && job.rankSet()
                        .aliveRanks()
                        .allMatch(
                                rank -> isServing(job, rank) && !job.holdings().isBehind(rank));
    }

    /** Ballast cannot answer for a process that it has not heard of. */
    private boolean isKnown(ExpertJob job, int rank) {
        return processes[rank] != null
                && processes[rank].incarnation.equals(
                        Sender.of(job, rank).incarnations().current());
    }

    private boolean isServing(ExpertJob job, int rank) {
        return isKnown(job, rank) && processes[rank].weights != null;
    }

    private static void holds(ExpertJob job, SimulatedRank process, Placement placement) {
        for (int layer : job.settings().moeLayers()) {
            require(
                    Arrays.equals(process.weights[layer], placement.slotsOf(layer, process.rank)),
                    "rank " + process.rank + " holds wrong weights in layer " + layer);
        }
    }

    private static void require(boolean held, String otherwise) {
        if (!held) {
            throw new AssertionError(otherwise);
        }
    }
}
