package dev.ballast.experts.planner;

import dev.ballast.platform.Refusal;
import java.util.List;

/** The default way to follow a job's loads. It keeps no state, so a replay decides exactly as the server does. */
public final class Policy {
    /** How many recent windows the policy can use, the newest included. */
    public static final int WINDOWS = 16;

    private Policy() {}

    /**
     * Plans afresh once, because an engine's start-up layout keeps together experts that rise together. After that it
     * buys only the moves that pay.
     */
    public static PlanRequest request(Shape shape, List<long[][]> windowsOldestFirst, int[][] live, boolean first) {
        int newest = windowsOldestFirst.size() - 1;
        if (newest < 0) {
            throw Refusal.invalid("there are no loads to plan from; report some first");
        }
        return PlanRequest.of(shape, windowsOldestFirst.get(newest))
                .withEarlier(windowsOldestFirst.subList(Math.max(0, newest + 1 - WINDOWS), newest))
                .withLive(live)
                .withMode(first ? Mode.FRESH : Mode.PRICED);
    }
}
