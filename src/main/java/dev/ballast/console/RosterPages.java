package dev.ballast.console;

import dev.ballast.job.Jobs;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import dev.ballast.roster.rules.supervision.Incident;
import dev.ballast.roster.web.GenerationHistory;
import dev.ballast.roster.web.RosterView;
import dev.ballast.roster.web.Rosters;
import java.time.Clock;
import java.time.Instant;
import java.util.Objects;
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
    private static final int INCIDENTS_DRAWN = 200;

    private final Jobs jobs;
    private final Rosters rosters;
    private final GenerationHistory history;
    private final Clock clock;

    RosterPages(Jobs jobs, Rosters rosters, GenerationHistory history, Clock clock) {
        this.clock = clock;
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
            @RequestParam(required = false) @Nullable String incidents,
            Model model) {
        Paging paging = new Paging(cursor, MEMBERS_ON_A_PAGE);
        RosterView roster = rosters.show(job);
        model.addAttribute("job", jobs.show(job))
                .addAttribute("roster", roster)
                .addAttribute("timeline", timeline(job, roster))
                .addAttribute("incidents", history.incidents(job, new Paging(incidents, HISTORY_ON_A_PAGE)))
                .addAttribute("search", search)
                .addAttribute("paging", paging)
                .addAttribute("members", rosters.membersByRank(job, search.strip(), paging))
                .addAttribute("generations", history.list(job, new Paging(generations, HISTORY_ON_A_PAGE)))
                .addAttribute("events", jobs.events(job, "roster", new Paging(events, HISTORY_ON_A_PAGE)));
        return "roster";
    }

    /** With more incidents than can be drawn, it begins at the oldest that is. */
    private @Nullable Timeline timeline(String job, RosterView roster) {
        Instant start = roster.startedAt();
        if (start == null) {
            return null;
        }
        Page<Incident> newest = history.incidents(job, Paging.first(INCIDENTS_DRAWN));
        Instant oldest = newest.next() == null
                ? start
                : newest.items().get(newest.items().size() - 1).startedAt();
        return Timeline.of(
                oldest.isAfter(start) ? oldest : start,
                Objects.requireNonNullElse(roster.endedAt(), clock.instant()),
                newest.items());
    }
}
