package dev.ballast.roster.rules.progress;

import dev.ballast.platform.Words;
import dev.ballast.roster.rules.Decision;
import java.util.ArrayList;
import java.util.List;

/**
 * The members that the progress reports of the running generation point at, by name.
 *
 * @param certain as in {@link Hang}
 * @param inferred whether the hang shows only in inferred steps
 */
public record Alarms(List<String> hung, List<String> stragglers, boolean certain, boolean inferred) {
    public static final Alarms NONE = new Alarms(List.of(), List.of(), false, false);

    public static Alarms of(Hang hang, boolean inferred, List<String> stragglers) {
        boolean any = !hang.members().isEmpty();
        return new Alarms(hang.members(), stragglers, any && hang.certain(), any && inferred);
    }

    public Hang hang() {
        return new Hang(hung, certain);
    }

    /** For a member whose program has ended. */
    public Alarms without(String member) {
        return new Alarms(
                hung.stream().filter(name -> !name.equals(member)).toList(),
                stragglers.stream().filter(name -> !name.equals(member)).toList(),
                false,
                inferred);
    }

    public List<String> concerns() {
        return newsSince(NONE).stream().map(Decision::message).toList();
    }

    public List<Decision> newsSince(Alarms before) {
        List<Decision> news = new ArrayList<>();
        if (!before.hung.containsAll(hung)) {
            news.add(new Decision(
                    "MEMBERS_HUNG",
                    Words.list(hung) + " hung: no step has ended within the hang timeout"
                            + (inferred ? ", or the program is doing other work, such as a long evaluation" : "")));
        }
        if (!before.stragglers.containsAll(stragglers)) {
            news.add(new Decision(
                    "MEMBERS_STRAGGLING",
                    Words.list(stragglers) + (stragglers.size() == 1 ? " takes" : " take")
                            + " much longer over a step than the others"));
        }
        return news;
    }
}
