package dev.ballast.experts.offline;

import dev.ballast.experts.formats.loads.LoadTrace;
import dev.ballast.experts.planner.PlanRequest;
import dev.ballast.experts.planner.Routing;
import java.util.Arrays;
import java.util.List;

/** The steps of the layers with experts, known by their counts or token by token. */
sealed interface Recording {
    int steps();

    /** The steps from {@code from} up to {@code to}. */
    Recording range(int from, int to);

    /** These layers alone, by their positions. */
    Recording layers(int[] positions);

    /** [layer][expert], summed over the steps. */
    long[][] total();

    /** The request, with what the steps tell beyond their sum. */
    PlanRequest inform(PlanRequest request);

    /** As {@link #inform}, for a scorer: one matrix of counts is then a step too. */
    default PlanRequest informOfEveryStep(PlanRequest request) {
        return inform(request);
    }

    record Counted(List<long[][]> counts) implements Recording {
        @Override
        public int steps() {
            return counts.size();
        }

        @Override
        public Recording range(int from, int to) {
            return new Counted(counts.subList(from, to));
        }

        @Override
        public Recording layers(int[] positions) {
            return new Counted(counts.stream()
                    .map(step ->
                            Arrays.stream(positions).mapToObj(at -> step[at]).toArray(long[][]::new))
                    .toList());
        }

        @Override
        public long[][] total() {
            return LoadTrace.of(counts).total();
        }

        @Override
        public PlanRequest inform(PlanRequest request) {
            return counts.size() > 1 ? request.withSteps(counts) : request;
        }

        @Override
        public PlanRequest informOfEveryStep(PlanRequest request) {
            return request.withSteps(counts);
        }
    }

    record Routed(Routing routing, int experts) implements Recording {
        @Override
        public int steps() {
            return routing.tokens() / routing.batch();
        }

        @Override
        public Recording range(int from, int to) {
            return new Routed(routing.range(from * routing.batch(), to * routing.batch()), experts);
        }

        @Override
        public Recording layers(int[] positions) {
            int picks = routing.picks();
            short[] ids = new short[routing.tokens() * positions.length * picks];
            for (int row = 0; row * picks < ids.length; row++) {
                int source = row / positions.length * routing.layers() + positions[row % positions.length];
                System.arraycopy(routing.experts(), source * picks, ids, row * picks, picks);
            }
            return new Routed(new Routing(positions.length, picks, ids, routing.batch()), experts);
        }

        @Override
        public long[][] total() {
            return routing.counts(experts);
        }

        @Override
        public PlanRequest inform(PlanRequest request) {
            return request.withRouting(routing);
        }
    }
}
