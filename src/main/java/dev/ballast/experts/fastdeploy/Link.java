package dev.ballast.experts.fastdeploy;

import dev.ballast.platform.store.Documents;
import jakarta.persistence.Entity;
import jakarta.persistence.EnumType;
import jakarta.persistence.Enumerated;
import jakarta.persistence.Id;
import java.time.Instant;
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

    boolean holdsSwitch() {
        return settings().needsSwitchCall() && isIn(Round.Stage.LOADED) && !maySwitch();
    }

    boolean sentSwitch() {
        return settings().needsSwitchCall() && (isIn(Round.Stage.SWITCH_SENT) || isIn(Round.Stage.SWITCHED));
    }

    private boolean isIn(Round.Stage stage) {
        Round latest = round();
        return latest != null && latest.stage() == stage;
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
