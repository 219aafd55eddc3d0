package dev.ballast.experts.delivery.fastdeploy;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.platform.store.Documents;
import jakarta.persistence.Column;
import jakarta.persistence.Entity;
import jakarta.persistence.EnumType;
import jakarta.persistence.Enumerated;
import jakarta.persistence.Id;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** A job's deployment, and what the poller knows of it. */
@Entity
@jakarta.persistence.Table(name = "fastdeploy_link")
class Link {
    /** FastDeploy takes up a clear at its next refresh, 10 s apart by default, and shows it at the one after. */
    private static final Duration CLEAR_TAKES = Duration.ofSeconds(30);

    @Id
    private String job;

    private String settings;
    private String credentials;

    /** Names the one poll whose results count. A slow one that another has replaced is ignored. */
    @Column(name = "visit")
    private String poll;

    @Enumerated(EnumType.STRING)
    private EngineStatus status;

    private boolean clearRequested;
    private boolean switchReleased;
    private @Nullable String round;

    @Enumerated(EnumType.STRING)
    private Doubt doubt;

    private @Nullable Instant clearedAt;
    private @Nullable Instant failedAt;

    /** Why the engine may hold another placement than the job's, from the weakest sign to the strongest. */
    enum Doubt {
        NONE,
        RESTART,
        /** Its counters fell with no clear, or it has never been seen. */
        SWITCH
    }

    protected Link() {}

    Link(String job, DeploymentSettings settings, Credentials credentials) {
        this.job = job;
        this.settings = Documents.write(settings);
        this.credentials = Documents.write(credentials);
        this.poll = "";
        this.status = EngineStatus.UNKNOWN;
        this.doubt = Doubt.SWITCH;
    }

    /** Keeps what is known of earlier rounds and clears, as the engine may well be the same. */
    void reconnect(DeploymentSettings changed, Credentials given) {
        settings = Documents.write(changed);
        credentials = Documents.write(given);
        poll = "";
        status = EngineStatus.UNKNOWN;
        raiseDoubt(Doubt.RESTART);
    }

    String job() {
        return job;
    }

    DeploymentSettings settings() {
        return Documents.read(settings, DeploymentSettings.class);
    }

    Credentials credentials() {
        return Documents.read(credentials, Credentials.class);
    }

    String newPoll() {
        poll = UUID.randomUUID().toString();
        return poll;
    }

    boolean isAt(String somePoll) {
        return poll.equals(somePoll);
    }

    EngineStatus status() {
        return status;
    }

    void saw(EngineStatus seen) {
        status = seen;
    }

    boolean clearRequested() {
        return clearRequested;
    }

    void requestClear() {
        clearRequested = true;
    }

    void cleared(Instant now) {
        clearRequested = false;
        clearedAt = now;
    }

    /** Whether a clear has been sent that the counters may not show yet. */
    boolean isClearing(Instant now) {
        return clearedAt != null && now.isBefore(clearedAt.plus(CLEAR_TAKES));
    }

    /** A fall soon after a clear is put down to that clear. */
    void countersFell(Instant now) {
        boolean byClear = isClearing(now.minus(settings().pollInterval()).minus(CLEAR_TAKES));
        raiseDoubt(byClear ? Doubt.RESTART : Doubt.SWITCH);
    }

    Doubt doubt() {
        return doubt;
    }

    void raiseDoubt(Doubt sign) {
        doubt = Collections.max(List.of(doubt, sign));
    }

    void settleDoubt() {
        doubt = Doubt.NONE;
    }

    /** Until the counters fall again, a plan that it leaves behind is one that the engine did not switch to. */
    void roundFailed(Instant now) {
        failedAt = now;
        doubt = Doubt.RESTART;
    }

    boolean failedWithin(Duration time, Instant now) {
        return failedAt != null && now.isBefore(failedAt.plus(time));
    }

    void releaseSwitch() {
        switchReleased = true;
    }

    boolean maySwitch() {
        return settings().safetensors()
                && settings().needsSwitchCall()
                && (switchReleased || !settings().holdSwitch());
    }

    boolean holdsSwitch(ExpertJob job) {
        return job.inFlight().isPresent() && isSwitchingIn(ReloadProgress.Stage.LOADED) && !maySwitch();
    }

    boolean sentSwitch() {
        return isSwitchingIn(
                ReloadProgress.Stage.SWITCH_SENT, ReloadProgress.Stage.COPYING, ReloadProgress.Stage.SWITCHED);
    }

    /** Whether its round needs a switch call, and is at one of these stages. */
    private boolean isSwitchingIn(ReloadProgress.Stage... stages) {
        ReloadProgress latest = progress();
        return latest != null && settings().needsSwitchCall() && List.of(stages).contains(latest.stage());
    }

    @Nullable
    ReloadProgress progress() {
        return round == null ? null : Documents.read(round, ReloadProgress.class);
    }

    void begin(Instant now) {
        switchReleased = false;
        advance(ReloadProgress.begin(now));
    }

    void advance(ReloadProgress next) {
        round = Documents.write(next);
    }
}
