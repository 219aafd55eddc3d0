package dev.ballast.console;

import dev.ballast.experts.delivery.engine.ReplicaView;
import dev.ballast.experts.delivery.engine.Replicas;
import dev.ballast.experts.delivery.ranks.Acknowledgements;
import dev.ballast.experts.formats.placements.PlacementFormat;
import dev.ballast.experts.rules.DeliveryMode;
import dev.ballast.experts.rules.planning.TriggerRequest;
import dev.ballast.experts.rules.rearrangement.RearrangementState;
import dev.ballast.experts.web.ExpertStatus;
import dev.ballast.experts.web.Experts;
import dev.ballast.experts.web.PlanView;
import dev.ballast.experts.web.RearrangementView;
import dev.ballast.experts.web.Rearrangements;
import dev.ballast.job.Jobs;
import dev.ballast.platform.web.Paging;
import java.time.Clock;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.http.ResponseEntity;
import org.springframework.stereotype.Controller;
import org.springframework.ui.Model;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;

/** A job's expert balancing, and the buttons that act on it. */
@Controller
@RequestMapping("/console/jobs/{job}/experts")
class ExpertPages {
    private static final int CHARTED = 100;
    private static final int LISTED = 12;

    private final Jobs jobs;
    private final Experts experts;
    private final Rearrangements rearrangements;
    private final Acknowledgements acknowledgements;
    private final Replicas replicas;
    private final Clock clock;

    ExpertPages(
            Jobs jobs,
            Experts experts,
            Rearrangements rearrangements,
            Acknowledgements acknowledgements,
            Replicas replicas,
            Clock clock) {
        this.replicas = replicas;
        this.jobs = jobs;
        this.experts = experts;
        this.rearrangements = rearrangements;
        this.acknowledgements = acknowledgements;
        this.clock = clock;
    }

    /** Without {@code change}, it follows the last rearrangement that was started. */
    @GetMapping
    String page(
            @PathVariable String job,
            @RequestParam(required = false) @Nullable Long change,
            @RequestParam(required = false) @Nullable String cursor,
            Model model) {
        ExpertStatus status = experts.status(job);
        List<ReplicaView> fleet = replicas.list(job);
        List<RearrangementView> recent =
                rearrangements.list(job, Paging.first(CHARTED)).items();
        model.addAttribute("job", jobs.show(job))
                .addAttribute("status", status)
                .addAttribute(
                        "live", HeatMap.of(titleOfLive(status, fleet), experts.rankLoads(job), status.deadRanks()))
                .addAttribute("balanceChart", ExpertCharts.balanceOverTime(recent, status.balance(), clock.instant()))
                .addAttribute("history", rearrangements.list(job, new Paging(cursor, LISTED)))
                .addAttribute("routing", experts.routing(job))
                .addAttribute("replicas", fleet)
                .addAttribute("formats", PlacementFormat.values())
                .addAttribute("pinned", change != null);
        RearrangementView shown = change == null ? status.rearrangement() : rearrangements.show(job, change);
        if (shown == null) {
            shown = recent.stream()
                    .filter(each -> each.state() == RearrangementState.PROPOSED)
                    .findFirst()
                    .orElse(null);
        }
        if (shown != null) {
            PlanView plan = rearrangements.plan(job, shown.id());
            boolean delivered = status.settings().delivery() == DeliveryMode.RANKS
                    && shown.transitions().stream().anyMatch(step -> step.state() == RearrangementState.STAGING);
            model.addAttribute("change", shown)
                    .addAttribute("before", HeatMap.of("Before", plan.rankLoadsBefore(), plan.deadRanksBefore()))
                    .addAttribute("after", HeatMap.of("After", plan.rankLoadsAfter(), plan.deadRanksAfter()))
                    .addAttribute("curve", ExpertCharts.balanceByMoves(plan.curve(), shown.moves()))
                    .addAttribute("progress", delivered ? acknowledgements.progress(job, shown.id()) : List.of());
        }
        return "experts";
    }

    @PostMapping("/dry-run")
    ResponseEntity<Void> dryRun(@PathVariable String job) {
        return goTo(job, rearrangements.trigger(job, TriggerRequest.DRY_RUN, null));
    }

    @PostMapping("/{id}/apply")
    ResponseEntity<Void> apply(@PathVariable String job, @PathVariable long id) {
        return goTo(job, rearrangements.apply(job, id));
    }

    @PostMapping("/{id}/cancel")
    ResponseEntity<Void> cancel(@PathVariable String job, @PathVariable long id) {
        return goTo(job, rearrangements.cancel(job, id));
    }

    @PostMapping("/{id}/rollback")
    ResponseEntity<Void> rollback(
            @PathVariable String job, @PathVariable long id, @RequestParam(defaultValue = "false") boolean pause) {

        return goTo(job, rearrangements.rollback(job, id, false, pause, null));
    }

    private static String titleOfLive(ExpertStatus status, List<ReplicaView> fleet) {
        if (fleet.size() > 1) {
            return "Newest loads, if all replicas held placement version " + status.placementVersion();
        }
        return (status.balance() == null ? "Incomplete" : "Newest") + " loads on the live placement";
    }

    private static ResponseEntity<Void> goTo(String job, RearrangementView change) {
        return ResponseEntity.noContent()
                .header("HX-Redirect", "/console/jobs/" + job + "/experts?change=" + change.id())
                .build();
    }
}
