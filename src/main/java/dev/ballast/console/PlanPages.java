package dev.ballast.console;

import dev.ballast.experts.formats.model.ModelConfig;
import dev.ballast.experts.formats.placements.PlacementFormat;
import dev.ballast.experts.offline.OfflinePlan;
import dev.ballast.experts.offline.PlanOptions;
import dev.ballast.experts.offline.PlanReport;
import dev.ballast.experts.offline.Plans;
import dev.ballast.experts.planner.Placements;
import dev.ballast.experts.planner.Shape;
import java.io.IOException;
import java.io.InputStream;
import org.springframework.stereotype.Controller;
import org.springframework.ui.Model;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.ResponseBody;

/** Plans from a file that the operator drops, with no job. */
@Controller
@RequestMapping("/console/plan")
class PlanPages {
    private final Plans plans;

    PlanPages(Plans plans) {
        this.plans = plans;
    }

    @GetMapping
    String form() {
        return "plan";
    }

    /** Reads a config.json into the form's fields, where the operator sees what it gave and may change it. */
    @PostMapping("/model")
    @ResponseBody
    PlanOptions model(InputStream body) throws IOException {
        return PlanOptions.of(1, 1).forModel(ModelConfig.read(body.readAllBytes()));
    }

    /** Takes a file, or a zip of several, as the raw body, as POST /plans does, from which the page then fetches its downloads. */
    @PostMapping
    String plan(PlanOptions options, InputStream body, Model model) throws IOException {
        OfflinePlan plan = plans.plan(body.readAllBytes(), null, options, OfflinePlan.Progress.NONE);
        PlanReport report = plan.report();
        long[][] loads = plan.reportedLoads();
        Shape shape = new Shape(loads.length, report.experts(), report.ranks(), report.slots(), report.nodes(), 0);
        double[][] before = Placements.rankLoads(loads, Placements.initial(shape), shape, report.dispatch());
        double[][] after = Placements.rankLoads(loads, report.placement(), shape, report.dispatch());
        model.addAttribute("report", report)
                .addAttribute("layersGuessed", plan.guessesLayers(PlacementFormat.SGLANG))
                .addAttribute("dispatchChosen", options.dispatch() != null)
                .addAttribute("steps", report.stepRows())
                .addAttribute("before", HeatMap.numbered("Experts in order", before, report.layerIds()))
                .addAttribute("after", HeatMap.numbered("Planned", after, report.layerIds()))
                .addAttribute("curve", ExpertCharts.balanceBySlots(report.sizing(), report.slots()))
                .addAttribute("formats", PlacementFormat.values());
        return "planned";
    }
}
