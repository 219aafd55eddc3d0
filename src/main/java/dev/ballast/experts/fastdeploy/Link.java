package dev.ballast.experts.fastdeploy;

import dev.ballast.experts.model.ExpertJob;
import dev.ballast.platform.store.Documents;
import jakarta.persistence.Entity;
import jakarta.persistence.EnumType;
import jakarta.persistence.Enumerated;
import jakarta.persistence.Id;
import java.time.Instant;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** A job's deployment, and what the driver knows of it. */
@Entity
@jakarta.persistence.Table(name = "fastdeploy_link")
class Link {
    @Id
    private String job;

    private String settings;
    private String credentials;

    /** Names the one visit whose findings count. A slow one that another has replaced is ignored. */
    private String visit;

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
        this.visit = "";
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

    String newVisit() {
        visit = UUID.randomUUID().toString();
        return visit;
    }

    boolean isAt(String someVisit) {
        return visit.equals(someVisit);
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
        return job.changeInFlight() != null && isSwitchingIn(Round.Stage.LOADED) && !maySwitch();
    }

    boolean sentSwitch() {
        return isSwitchingIn(Round.Stage.SWITCH_SENT, Round.Stage.SWITCHED);
    }

    /** Whether its round needs a switch call, and is at one of these stages. */
    private boolean isSwitchingIn(Round.Stage... stages) {
        Round latest = round();
        return latest != null && settings().needsSwitchCall() && List.of(stages).contains(latest.stage());
    }

    @Nullable
    Round round() {
        return round == null ? null : Documents.read(round, Round.class);
    }

    void begin(Instant now) {
        switchReleased = false;
        advance(Round.begin(now));
    }

    void advance(Round next) {
        round = Documents.write(next);
    }
}
