package dev.ballast.console;

import dev.ballast.experts.catalogue.Backend;
import dev.ballast.experts.catalogue.Hardware;
import dev.ballast.experts.formats.model.ModelConfig;
import dev.ballast.experts.formats.placements.PlacementFormat;
import dev.ballast.experts.offline.OfflinePlan;
import dev.ballast.experts.offline.PlanOptions;
import dev.ballast.experts.offline.PlanReport;
import dev.ballast.experts.offline.Plans;
import dev.ballast.platform.Refusal;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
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
    String form(Model model) {
        model.addAttribute("hardware", Hardware.labels()).addAttribute("backends", Backend.labels());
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
    String plan(PlanOptions options, InputStream body, HttpServletResponse response, Model model) throws IOException {
        OfflinePlan plan = plans.plan(body.readAllBytes(), null, options, (done, total) -> tell(response, done, total));
        PlanReport report = plan.report();
        model.addAttribute("report", report)
                .addAttribute("layersGuessed", plan.guessesLayers(PlacementFormat.SGLANG))
                .addAttribute("dispatchChosen", options.dispatch() != null)
                .addAttribute("steps", report.stepRows())
                .addAttribute(
                        "times",
                        new TimeBars().with("At start-up", report.timeBefore()).with("Planned", report.time()))
                .addAttribute("before", HeatMap.numbered("Experts in order", plan.rankLoadsBefore(), report.layerIds()))
                .addAttribute("after", HeatMap.numbered("Planned", plan.rankLoadsAfter(), report.layerIds()))
                .addAttribute("curve", ExpertCharts.bySlots(report))
                .addAttribute("formats", PlacementFormat.values());
        return "planned";
    }

    /** Progress goes ahead of the page, as comments. A browser that has stopped listening thereby ends its plan. */
    private static void tell(HttpServletResponse response, int done, int total) {
        try {
            response.setContentType("text/html;charset=UTF-8");
            PrintWriter page = response.getWriter();
            page.print("<!--" + done + " of " + total + "-->");
            if (page.checkError()) {
                throw Refusal.conflict("the plan was abandoned");
            }
        } catch (IOException gone) {
            throw new UncheckedIOException(gone);
        }
    }
}
