package dev.ballast.experts.planner;

import java.util.ArrayList;
import java.util.List;

/** How placements that were each made from one window did on the next. */
record Replay(double balance, int moves) {
    static Replay ofPolicy(Shape shape, List<long[][]> windows) {
        List<int[][]> placements = new ArrayList<>();
        int[][] live = Placements.initial(shape);
        for (int seen = 1; seen < windows.size(); seen++) {
            live = new Planner(1)
                    .plan(Policy.request(shape, windows.subList(0, seen), live, seen == 1))
                    .placement();
            placements.add(live);
        }
        return of(shape, windows, placements);
    }

    static Replay of(Shape shape, List<long[][]> windows, List<int[][]> placements) {
        int[][] live = Placements.initial(shape);
        double balances = 0;
        int moves = 0;
        for (int next = 1; next < windows.size(); next++) {
            moves += Placements.moves(live, placements.get(next - 1), shape.slotsPerRank());
            live = placements.get(next - 1);
            balances += Placements.balance(windows.get(next), live, shape.ranks());
        }
        return new Replay(balances / (windows.size() - 1), moves);
    }
}
