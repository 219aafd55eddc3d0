package dev.ballast.experts.delivery.fastdeploy;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ballast.experts.delivery.WholeModelDelivery;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.rearrangement.Lifecycle;
import dev.ballast.experts.rules.rearrangement.Rearrangement;
import dev.ballast.experts.rules.rearrangement.RearrangementPlan;
import dev.ballast.experts.rules.rearrangement.RearrangementState;
import dev.ballast.platform.Words;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Carries the steps of {@link ReloadProgress} into the rearrangement in flight. Use it under the job's lock. */
record Reload(ExpertJob job, Link link, Rearrangement staging) {
    ReloadProgress.Action advance(Look look, PollResults.News news) {
        ReloadProgress before = requireNonNull(link.progress());
        EnginePlan plan = look.planOf(link.settings().coordinator(), job);
        List<Instance> all = news.all();
        boolean waiting = before.stage() == ReloadProgress.Stage.AWAITING_FREE;
        if (waiting) {
            PollResults.followPlacement(job, link, look, news);
        }
        ReloadProgress.Step step = waiting
                ? before.beforeTrigger(
                        job.now(), look.status(), hazards(news), Hazards.stillLoading(job, link, all, look))
                : before.next(new ReloadProgress.Observation(
                        job.now(),
                        look.status(),
                        Instance.faults(all),
                        all.stream().flatMap(Instance::unstaged).toList(),
                        planFile(plan),
                        news.countersFell(),
                        link.maySwitch(),
                        link.settings().needsSwitchCall()));
        link.advance(step.progress());
        switch (step.action()) {
            case SEND_TRIGGER -> {
                FastDeployDelivery.startDeadline(job);
                note("triggering FastDeploy at " + link.settings().coordinator());
            }
            case SEND_SWITCH -> note("all is staged, so FastDeploy is told to switch");
            case SUCCEED -> succeed(plan, Instance.faults(all));
            case FAIL -> fail(requireNonNull(step.progress().complaint()));
            case WATCH -> noteChange(before, step.progress(), look.status());
        }
        return step.action();
    }

    void commandAnswered(ReloadProgress.Action sent, Answer<String> answer) {
        String refusal = answer.orElse("");
        String trouble = requireNonNullElse(answer.fault(), refusal);
        if (sent == ReloadProgress.Action.SEND_TRIGGER && !refusal.isEmpty()) {
            fail("the trigger was refused: " + refusal
                    + (refusal.contains("ips size") ? "; " + link.settings().addressListAdvice() : ""));
        } else if (!trouble.isEmpty()) {
            link.advance(requireNonNull(link.progress()).complaining(trouble));
        }
    }

    private List<String> hazards(PollResults.News news) {
        List<String> hazards = new ArrayList<>(Instance.faults(news.all()));
        hazards.addAll(Hazards.of(job, link, news.all()));
        if (news.countersFell() || job.liveVersion() != staging.origin().fromVersion()) {
            hazards.add("it has switched, restarted or cleared its counters since the forecast");
        }
        return hazards;
    }

    private static ReloadProgress.PlanFile planFile(@Nullable EnginePlan plan) {
        if (plan == null) {
            return ReloadProgress.PlanFile.UNREAD;
        }
        return plan.isFromStart() ? ReloadProgress.PlanFile.FROM_START : ReloadProgress.PlanFile.FROM_ROUND;
    }

    private void noteChange(ReloadProgress before, ReloadProgress now, EngineStatus status) {
        if (now.stage() == ReloadProgress.Stage.COPYING && before.stage() != now.stage()) {
            FastDeployDelivery.startDeadline(job);
            note("FastDeploy is FREE with all staged, so its switch may still be under way");
        } else if (now.stage() != before.stage()) {
            note("FastDeploy is " + status);
        } else if (now.stage() == ReloadProgress.Stage.AWAITING_FREE
                && now.complaint() != null
                && !now.complaint().equals(before.complaint())) {
            note("the trigger waits, as " + now.complaint());
        }
    }

    private void succeed(@Nullable EnginePlan plan, List<String> faults) {
        Rearrangement actual = staging;
        String outcome =
                "its plan could not be read back, so the placement here is Ballast's forecast; check redundant_expert_meta_dir";
        if (plan != null && !plan.isFromStart()) {
            RearrangementPlan forecast = job.planOf(staging);
            long[][] loads = plan.hasWrapped() ? forecast.loads() : PollResults.withoutDenseLayers(job, plan.loads());
            actual = Lifecycle.revise(
                    job, staging, FastDeployDelivery.reload(job.settings(), forecast.from(), plan.placement(), loads));
            outcome = "its plan was read back" + (plan.hasWrapped() ? ", and came from counters that had wrapped" : "");
            link.settleDoubt();
        }
        WholeModelDelivery.finish(
                job,
                Lifecycle.commit(job, actual, null, "FastDeploy has switched"),
                RearrangementState.DONE,
                faults.isEmpty() ? outcome : outcome + ", but " + Words.list(faults));
    }

    void fail(String why) {
        if (requireNonNull(link.progress()).stage() != ReloadProgress.Stage.AWAITING_FREE) {
            link.roundFailed(job.now());
        }
        WholeModelDelivery.finish(job, staging, RearrangementState.FAILED, why);
    }

    private void note(String what) {
        job.effects().event("FASTDEPLOY_ROUND", "Rearrangement " + staging.id() + ": " + what);
    }
}
