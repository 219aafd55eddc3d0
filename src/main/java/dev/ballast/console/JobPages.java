package dev.ballast.console;

import dev.ballast.job.JobView;
import dev.ballast.job.Jobs;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Controller;
import org.springframework.ui.Model;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestParam;

/** The list of jobs, a job's overview, and the sign-in form. */
@Controller
class JobPages {
    private static final int JOBS_ON_A_PAGE = 500;
    private static final int EVENTS_ON_A_PAGE = 50;

    private final Jobs jobs;

    JobPages(Jobs jobs) {
        this.jobs = jobs;
    }

    @GetMapping("/")
    String jobs(@RequestParam(required = false) @Nullable String cursor, Model model) {
        Page<JobView> page = jobs.list(new Paging(cursor, JOBS_ON_A_PAGE));
        Map<Boolean, List<JobView>> byTrouble = page.items().stream()
                .collect(Collectors.partitioningBy(job -> job.features().stream()
                        .anyMatch(feature -> !feature.concerns().isEmpty())));
        model.addAttribute("troubled", byTrouble.get(true))
                .addAttribute("calm", byTrouble.get(false))
                .addAttribute("next", page.next());
        return "jobs";
    }

    @GetMapping("/console/jobs/{job}")
    String job(@PathVariable String job, @RequestParam(required = false) @Nullable String cursor, Model model) {
        model.addAttribute("job", jobs.show(job))
                .addAttribute("events", jobs.events(job, new Paging(cursor, EVENTS_ON_A_PAGE)));
        return "job";
    }

    @GetMapping("/login")
    String signIn(@RequestParam(required = false) @Nullable String failed, Model model) {
        model.addAttribute("failed", failed != null);
        return "login";
    }
}
