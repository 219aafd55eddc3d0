package dev.ballast.console;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.job.EventView;
import dev.ballast.job.Jobs;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import dev.ballast.roster.web.GenerationHistory;
import dev.ballast.roster.web.MemberSummary;
import dev.ballast.roster.web.Rosters;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Controller;
import org.springframework.ui.Model;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestParam;

/** A job's members, its generations and where its time went. */
@Controller
class RosterPages {
    private static final int MEMBERS_ON_A_PAGE = 256;
    private static final int GENERATIONS_SHOWN = 20;

    private final Jobs jobs;
    private final Rosters rosters;
    private final GenerationHistory history;

    RosterPages(Jobs jobs, Rosters rosters, GenerationHistory history) {
        this.history = history;
        this.jobs = jobs;
        this.rosters = rosters;
    }

    @GetMapping("/console/jobs/{job}/roster")
    String page(@PathVariable String job, @RequestParam(required = false) @Nullable String cursor, Model model) {
        Page<MemberSummary> members = rosters.members(job, new Paging(cursor, MEMBERS_ON_A_PAGE));
        List<MemberSummary> byRank = members.items().stream()
                .sorted(Comparator.comparingInt(member -> requireNonNullElse(member.rank(), Integer.MAX_VALUE)))
                .toList();
        List<EventView> events = jobs.events(job, Paging.first(100)).items().stream()
                .filter(event -> event.feature().equals("roster"))
                .limit(10)
                .toList();
        model.addAttribute("job", jobs.show(job))
                .addAttribute("roster", rosters.show(job))
                .addAttribute("members", new Page<>(byRank, members.next()))
                .addAttribute(
                        "generations",
                        history.list(job, Paging.first(GENERATIONS_SHOWN)).items())
                .addAttribute("events", events);
        return "roster";
    }
}
