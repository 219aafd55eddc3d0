package dev.ballast.console;

import dev.ballast.job.Jobs;
import dev.ballast.platform.web.Paging;
import dev.ballast.roster.web.GenerationHistory;
import dev.ballast.roster.web.Rosters;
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
    private static final int HISTORY_ON_A_PAGE = 15;

    private final Jobs jobs;
    private final Rosters rosters;
    private final GenerationHistory history;

    RosterPages(Jobs jobs, Rosters rosters, GenerationHistory history) {
        this.history = history;
        this.jobs = jobs;
        this.rosters = rosters;
    }

    @GetMapping("/console/jobs/{job}/roster")
    String page(
            @PathVariable String job,
            @RequestParam(defaultValue = "") String search,
            @RequestParam(required = false) @Nullable String cursor,
            @RequestParam(required = false) @Nullable String generations,
            @RequestParam(required = false) @Nullable String events,
            Model model) {
        Paging paging = new Paging(cursor, MEMBERS_ON_A_PAGE);
        model.addAttribute("job", jobs.show(job))
                .addAttribute("roster", rosters.show(job))
                .addAttribute("search", search)
                .addAttribute("paging", paging)
                .addAttribute("members", rosters.membersByRank(job, search.strip(), paging))
                .addAttribute("generations", history.list(job, new Paging(generations, HISTORY_ON_A_PAGE)))
                .addAttribute("events", jobs.events(job, "roster", new Paging(events, HISTORY_ON_A_PAGE)));
        return "roster";
    }
}
