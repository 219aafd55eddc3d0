package dev.ballast.console;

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
    private final FleetPage fleetPage;
    private final Clock clock;

    ExpertPages(
            Jobs jobs,
            Experts experts,
            Rearrangements rearrangements,
            Acknowledgements acknowledgements,
            FleetPage fleetPage,
            Clock clock) {
        this.fleetPage = fleetPage;
        this.jobs = jobs;
        this.experts = experts;
        this.rearrangements = rearrangements;
        this.acknowledgements = acknowledgements;
        this.clock = clock;
    }

    /** Without {@code change}, it follows the newest proposal, or else the last rearrangement that was started. */
    @GetMapping
    String page(
            @PathVariable String job,
            @RequestParam(required = false) @Nullable Long change,
            @RequestParam(required = false) @Nullable String history,
            @RequestParam(required = false) @Nullable String replica,
            @RequestParam(required = false) @Nullable String cursor,
            Model model) {
        ExpertStatus status = experts.status(job);
        boolean isFleet = status.settings().delivery() == DeliveryMode.ENGINE;
        model.addAttribute("job", jobs.show(job))
                .addAttribute("status", status)
                .addAttribute("history", rearrangements.list(job, new Paging(history, LISTED)))
                .addAttribute("pinned", change != null);
        // A fleet's rearrangements follow each other too quickly to be read, so it shows only those that are asked for.
        RearrangementView latest = status.proposal() != null || isFleet ? status.proposal() : status.rearrangement();
        RearrangementView shown = change == null ? latest : rearrangements.show(job, change);
        if (shown != null) {
            addRearrangement(job, shown, status.settings().delivery(), model);
        }
        if (isFleet) {
            return fleetPage.show(job, status, replica, cursor, model);
        }
        String title = (status.balance() == null ? "Incomplete" : "Newest") + " loads on the live placement";
        List<RearrangementView> recent =
                rearrangements.list(job, Paging.first(CHARTED)).items();
        model.addAttribute("live", HeatMap.of(title, experts.rankLoads(job), status.deadRanks()))
                .addAttribute("balanceChart", ExpertCharts.balanceOverTime(recent, status.balance(), clock.instant()))
                .addAttribute("routing", experts.routing(job));
        return "experts";
    }

    private void addRearrangement(String job, RearrangementView shown, DeliveryMode delivery, Model model) {
        PlanView plan = rearrangements.plan(job, shown.id());
        boolean acknowledged = delivery == DeliveryMode.RANKS
                && shown.transitions().stream().anyMatch(step -> step.state() == RearrangementState.STAGING);
        model.addAttribute("change", shown)
                .addAttribute(
                        "offered", shown.actions().stream().map(Enum::name).toList())
                .addAttribute(
                        "changeTimes",
                        new TimeBars().with("Before", shown.timeBefore()).with("After", shown.timeAfter()))
                .addAttribute("before", HeatMap.of("Before", plan.rankLoadsBefore(), plan.deadRanksBefore()))
                .addAttribute("after", HeatMap.of("After", plan.rankLoadsAfter(), plan.deadRanksAfter()))
                .addAttribute("curve", ExpertCharts.balanceByMoves(plan.curve(), shown.moves()))
                .addAttribute("formats", PlacementFormat.values())
                .addAttribute("progress", acknowledged ? acknowledgements.progress(job, shown.id()) : List.of());
    }

    @PostMapping("/dry-run")
    ResponseEntity<Void> dryRun(@PathVariable String job, @RequestParam(required = false) @Nullable String replica) {
        return goTo(
                job,
                rearrangements.trigger(job, new TriggerRequest(true, null, null, null, null, null, replica), null));
    }

    @PostMapping("/{id}/apply")
    ResponseEntity<Void> apply(@PathVariable String job, @PathVariable long id) {
        return goTo(job, rearrangements.apply(job, id));
    }

    @PostMapping("/{id}/cancel")
    ResponseEntity<Void> cancel(@PathVariable String job, @PathVariable long id) {
        return goTo(job, rearrangements.cancel(job, id));
    }

    /** Only proposes it, so that the operator sees its cost before applying it. */
    @PostMapping("/{id}/rollback")
    ResponseEntity<Void> rollback(@PathVariable String job, @PathVariable long id) {
        return goTo(job, rearrangements.rollback(job, id, true, true, null));
    }

    private static ResponseEntity<Void> goTo(String job, RearrangementView change) {
        return ResponseEntity.noContent()
                .header(
                        "HX-Redirect",
                        "/console/jobs/" + job + "/experts?change=" + change.id()
                                + (change.replica() == null ? "" : "&replica=" + change.replica()))
                .build();
    }
}
