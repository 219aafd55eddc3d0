package dev.ballast.console;

import dev.ballast.experts.delivery.engine.FleetView;
import dev.ballast.experts.delivery.engine.ReplicaView;
import dev.ballast.experts.delivery.engine.Replicas;
import dev.ballast.experts.trial.TrialRequest;
import dev.ballast.experts.trial.TrialView;
import dev.ballast.experts.trial.Trials;
import dev.ballast.experts.web.ExpertStatus;
import dev.ballast.experts.web.Settings;
import dev.ballast.platform.web.Paging;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.stereotype.Controller;
import org.springframework.ui.Model;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;

/** The page of a job whose engines move their own weights. Its buttons send forms, where the API takes JSON. */
@Controller
@RequestMapping("/console/jobs/{job}/experts")
class FleetPage {
    private static final int REPLICAS_ON_A_PAGE = 50;

    private final Replicas replicas;
    private final Trials trials;
    private final Settings settings;

    FleetPage(Replicas replicas, Trials trials, Settings settings) {
        this.replicas = replicas;
        this.trials = trials;
        this.settings = settings;
    }

    /** Without {@code chosen}, it draws the placement of the first replica listed. */
    String show(String job, ExpertStatus status, @Nullable String chosen, @Nullable String cursor, Model model) {
        FleetView fleet = replicas.fleet(job);
        FleetSummary summary = new FleetSummary(fleet);
        TrialView trial = trials.latest(job).orElse(null);
        Paging paging = new Paging(cursor, REPLICAS_ON_A_PAGE);
        List<ReplicaView> all = summary.inOrder();
        model.addAttribute("fleet", fleet)
                .addAttribute("summary", summary)
                .addAttribute("next", NextStep.of(fleet, summary, trial, status.paused()))
                .addAttribute("trial", trial)
                .addAttribute("trialChart", ExpertCharts.trial(trial))
                .addAttribute("paging", paging)
                .addAttribute("replicas", Pages.slice(all, paging));
        all.stream()
                .filter(replica -> replica.name().equals(chosen))
                .findAny()
                .or(() -> all.stream().findFirst())
                .ifPresent(replica -> model.addAttribute("replica", replica)
                        .addAttribute(
                                "held",
                                HeatMap.of(
                                        "The newest loads on its placement",
                                        replicas.rankLoads(job, replica.name()),
                                        Set.of())));
        return "fleet";
    }

    @PostMapping("/mode")
    @ResponseStatus(HttpStatus.NO_CONTENT)
    void setMode(@PathVariable String job, @RequestParam boolean shadow) {
        settings.setShadow(job, shadow);
    }

    @PostMapping("/replicas/{replica}/mode")
    @ResponseStatus(HttpStatus.NO_CONTENT)
    void setMode(
            @PathVariable String job,
            @PathVariable String replica,
            @RequestParam(required = false) @Nullable Boolean shadow) {
        replicas.setMode(job, replica, shadow);
    }

    @PostMapping("/trials")
    @ResponseStatus(HttpStatus.NO_CONTENT)
    void startTrial(@PathVariable String job) {
        trials.start(job, TrialRequest.DEFAULT, null);
    }
}
