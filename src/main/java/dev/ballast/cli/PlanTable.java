package dev.ballast.cli;

import dev.ballast.experts.offline.PlanReport;
import dev.ballast.experts.offline.Sizing;
import dev.ballast.experts.planner.StepTime;
import dev.ballast.platform.Words;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A plan for a person: before and after, what limits it, and the curves that were asked for. */
record PlanTable(PlanReport plan, boolean moveCurve) {
    private static final int CURVE_ROWS = 12;
    private static final List<String> SIZE_UNITS = List.of("B", "kB", "MB", "GB", "TB", "PB");

    void print(PrintWriter out) {
        int layers = (int) plan.layerIds().stream()
                .filter(layer -> !plan.denseLayers().contains(layer))
                .count();
        out.printf(
                Locale.ROOT,
                "%s of %s in %d slots on %s%s, under %s dispatch%n%n",
                Words.count(layers, "layer"),
                Words.count(plan.experts(), "expert"),
                plan.slots(),
                Words.count(plan.ranks(), "rank"),
                plan.denseLayers().isEmpty() ? "" : ", and dense " + Words.naming("layer", plan.denseLayers()),
                plan.dispatch().name().toLowerCase(Locale.ROOT));
        Table table = new Table("", "BEFORE", "AFTER", "BOUND");
        addTimes(table);
        table.row(
                "balance",
                ratio(plan.balanceBefore()),
                ratio(plan.balance()),
                ratio(plan.bound().balance()));
        table.row(
                "busiest rank / mean",
                times(plan.balanceBefore()),
                times(plan.balance()),
                times(plan.bound().balance()));
        table.print(out);
        out.println();
        printSteps(out);
        if (plan.moves() > 0) {
            out.println("Moves: " + moves(layers));
        }
        out.println("Limit of balance: " + plan.bound().explanation());
        notes().forEach(note -> out.println("Note: " + note));
        printCurves(out);
        out.flush();
    }

    private void addTimes(Table table) {
        StepTime before = plan.timeBefore();
        StepTime after = plan.time();
        if (after != null) {
            table.row(
                    "a layer's step, us",
                    microseconds(before == null ? null : before.total()),
                    microseconds(after.total()),
                    microseconds(plan.timeBound()));
            table.row(
                    "  compute",
                    microseconds(before == null ? null : before.compute()),
                    microseconds(after.compute()),
                    null);
            table.row(
                    "  exchange",
                    microseconds(before == null ? null : before.exchange()),
                    microseconds(after.exchange()),
                    null);
        }
    }

    private void printSteps(PrintWriter out) {
        if (plan.stepBalance() == null) {
            return;
        }
        Table steps = new Table("", "TIME", "STEP BALANCE", "HOPS");
        plan.stepRows()
                .forEach((name, row) ->
                        steps.row(name, microseconds(row.time()), optional(row.stepBalance()), optional(row.hops())));
        steps.withoutEmptyColumns().print(out);
        out.println();
    }

    List<String> notes() {
        List<String> notes = new ArrayList<>(plan.notes());
        if (!plan.fromDisk().isEmpty()) {
            notes.add(Words.count(plan.fromDisk().size(), "expert") + " must come from disk, as no copy survives;"
                    + " --format json lists them under fromDisk.");
        }
        return notes;
    }

    private String moves(int layers) {
        String text = String.format(
                Locale.ROOT, "%d (%.1f%% of the slots)", plan.moves(), 100.0 * plan.moves() / layers / plan.slots());
        Long bytes = plan.bytesToMove();
        return text
                + (plan.nodes() > 1 ? ", " + plan.crossNodeMoves() + " between nodes" : "")
                + (bytes == null ? "" : ", " + size(bytes))
                + stall();
    }

    private String stall() {
        Double wait = plan.moveTime();
        Long steps = plan.stepsToRepay();
        return (wait == null ? "" : String.format(Locale.ROOT, "; they take %.1f ms", wait / 1000))
                + (steps == null ? "" : ", repaid in " + Words.count(steps, "step"));
    }

    private void printCurves(PrintWriter out) {
        if (moveCurve) {
            Table moves = new Table("MOVES", "BALANCE");
            sample(plan.curve(), CURVE_ROWS).forEach(point -> moves.row(point.moves(), ratio(point.balance())));
            out.println();
            moves.print(out);
        }
        if (!plan.sizing().isEmpty()) {
            Table sizing =
                    new Table("SLOTS", "SPARE", "TIME", "BALANCE", "STEP BALANCE", "MEMORY A RANK", "ENGINE FLAG");
            for (Sizing row : plan.sizing()) {
                Long bytes = row.bytesPerRank();
                sizing.row(
                        row.slots(),
                        row.slots() - plan.experts(),
                        microseconds(row.time()),
                        ratio(row.balance()),
                        optional(row.stepBalance()),
                        bytes == null ? null : size(bytes),
                        row.engineFlag());
            }
            out.println();
            sizing.withoutEmptyColumns().print(out);
            out.println();
            out.println(plan.advice());
            if (plan.heldOut() == null) {
                out.println("Spare slots also pay when loads change. To see that, give several steps or --routing.");
            }
        }
    }

    static @Nullable String microseconds(@Nullable Double time) {
        return time == null ? null : String.format(Locale.ROOT, "%.1f", time);
    }

    /** At most {@code most} items, evenly spaced from the first to the last. */
    static <T> List<T> sample(List<T> items, int most) {
        return items.size() <= most
                ? items
                : IntStream.range(0, most)
                        .mapToObj(at -> items.get(at * (items.size() - 1) / (most - 1)))
                        .toList();
    }

    static String ratio(double balance) {
        return String.format(Locale.ROOT, "%.4f", balance);
    }

    static @Nullable String optional(@Nullable Double figure) {
        return figure == null ? null : ratio(figure);
    }

    private static String times(double balance) {
        return String.format(Locale.ROOT, "%.3f", 1 / balance);
    }

    private static String size(long bytes) {
        int unit = Math.min(SIZE_UNITS.size() - 1, (Long.toString(bytes).length() - 1) / 3);
        return String.format(Locale.ROOT, "%.1f %s", bytes / Math.pow(1000, unit), SIZE_UNITS.get(unit));
    }
}
