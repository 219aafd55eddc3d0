package dev.ballast.console;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.ballast.job.JobFilter;
import dev.ballast.job.JobOutcome;
import dev.ballast.job.JobView;
import dev.ballast.job.Jobs;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.springframework.http.ResponseEntity;
import org.springframework.stereotype.Controller;
import org.springframework.ui.Model;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestParam;

/** The list of jobs, a job's overview, and the sign-in form. */
@Controller
class JobPages {
    private static final int JOBS_ON_A_PAGE = 200;
    private static final int JOBS_READ_AT_ONCE = 1000;
    private static final int EVENTS_ON_A_PAGE = 50;

    private final Jobs jobs;

    /** The order of the list. Jobs that have ended come after those that can still be helped. */
    public enum Group {
        TROUBLED("Needs attention"),
        CALM("Nothing to do"),
        ENDED("Ended");

        private final String heading;

        Group(String heading) {
            this.heading = heading;
        }

        static Group of(JobView job) {
            return job.outcome() != null ? ENDED : job.attention() ? TROUBLED : CALM;
        }

        public String heading() {
            return heading;
        }
    }

    JobPages(Jobs jobs) {
        this.jobs = jobs;
    }

    @GetMapping("/")
    String jobs(
            @RequestParam(required = false) @Nullable String cursor,
            @RequestParam(defaultValue = "") String search,
            @RequestParam(required = false) @Nullable JobOutcome outcome,
            Model model) {
        // What has an equals sign is a label, and all else is part of a name.
        String name = search.contains("=") ? null : search.strip();
        List<String> label = search.contains("=") ? List.of(search.strip().replaceFirst("\\s*=\\s*", "=")) : null;
        Paging paging = new Paging(cursor, JOBS_ON_A_PAGE);
        List<JobView> all = matching(new JobFilter(name, label, outcome, null));
        all.sort(Comparator.comparing(Group::of));
        Page<JobView> page = Pages.slice(all, paging);
        model.addAttribute("groups", page.items().stream().collect(groupingBy(Group::of, TreeMap::new, toList())))
                .addAttribute("paging", paging)
                .addAttribute("page", page)
                .addAttribute("outcome", outcome)
                .addAttribute("outcomes", JobOutcome.values())
                .addAttribute("search", search);
        return "jobs";
    }

    @GetMapping({"/console", "/console/", "/console/jobs"})
    String start() {
        return "redirect:/";
    }

    @GetMapping("/console/**")
    String unknown() {
        throw Refusal.notFound("the console has no page at this address");
    }

    @GetMapping("/console/jobs/{job}")
    String job(@PathVariable String job, @RequestParam(required = false) @Nullable String cursor, Model model) {
        model.addAttribute("job", jobs.show(job))
                .addAttribute("events", jobs.events(job, new Paging(cursor, EVENTS_ON_A_PAGE)));
        return "job";
    }

    @DeleteMapping("/console/jobs/{job}")
    ResponseEntity<Void> delete(@PathVariable String job) {
        jobs.delete(job);
        return ResponseEntity.noContent().header("HX-Redirect", "/").build();
    }

    @GetMapping("/login")
    String signIn(
            @RequestParam(required = false) @Nullable String failed,
            @RequestParam(required = false) @Nullable String expired,
            @RequestParam(defaultValue = "") String next,
            Model model) {
        model.addAttribute("failed", failed != null)
                .addAttribute("expired", expired != null)
                .addAttribute("next", next);
        return "login";
    }

    private List<JobView> matching(JobFilter filter) {
        List<JobView> found = new ArrayList<>();
        String cursor = null;
        do {
            Page<JobView> page = jobs.list(filter, new Paging(cursor, JOBS_READ_AT_ONCE));
            found.addAll(page.items());
            cursor = page.next();
        } while (cursor != null);
        return found;
    }
}
