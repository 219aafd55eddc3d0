package dev.ballast.experts.delivery.fastdeploy;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.platform.store.Documents;
import jakarta.persistence.Column;
import jakarta.persistence.Entity;
import jakarta.persistence.EnumType;
import jakarta.persistence.Enumerated;
import jakarta.persistence.Id;
import java.time.Instant;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** A job's deployment, and what the poller knows of it. */
@Entity
@jakarta.persistence.Table(name = "fastdeploy_link")
class Link {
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

    protected Link() {}

    Link(String job, DeploymentSettings settings, Credentials credentials) {
        this.job = job;
        this.settings = Documents.write(settings);
        this.credentials = Documents.write(credentials);
        this.poll = "";
        this.status = EngineStatus.UNKNOWN;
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

    void requestClear(boolean wanted) {
        clearRequested = wanted;
    }

    void releaseSwitch() {
        switchReleased = true;
    }

    boolean maySwitch() {
        return settings().needsSwitchCall() && (switchReleased || !settings().holdSwitch());
    }

    boolean holdsSwitch(ExpertJob job) {
        return job.inFlight().isPresent() && isSwitchingIn(ReloadProgress.Stage.LOADED) && !maySwitch();
    }

    boolean sentSwitch() {
        return isSwitchingIn(ReloadProgress.Stage.SWITCH_SENT, ReloadProgress.Stage.SWITCHED);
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
