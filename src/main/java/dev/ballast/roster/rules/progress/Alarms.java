package dev.ballast.roster.rules.progress;

import dev.ballast.platform.Words;
import dev.ballast.roster.rules.Decision;
import java.util.ArrayList;
import java.util.List;

/** The members that the progress reports of the running generation point at, by name. */
public record Alarms(List<String> hung, List<String> stragglers) {
    public static final Alarms NONE = new Alarms(List.of(), List.of());

    /** For a member whose program has ended. */
    public Alarms without(String member) {
        return new Alarms(
                hung.stream().filter(name -> !name.equals(member)).toList(),
                stragglers.stream().filter(name -> !name.equals(member)).toList());
    }

    public List<String> concerns() {
        return newsSince(NONE).stream().map(Decision::message).toList();
    }

    public List<Decision> newsSince(Alarms before) {
        List<Decision> news = new ArrayList<>();
        if (!before.hung.containsAll(hung)) {
            news.add(new Decision(
                    "MEMBERS_HUNG", Words.list(hung) + " hung: no step has ended within the hang timeout"));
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
