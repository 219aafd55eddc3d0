package dev.ballast.experts.model;

import dev.ballast.platform.Scope;
import dev.ballast.platform.store.Documents;
import jakarta.persistence.Embedded;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.Transient;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** The root of a job's expert balancing: its settings, and which placement, window and rearrangement are current. */
@Entity
public class ExpertJob {
    public static final String FEATURE = "experts";

    @Id
    private String job;

    private String settings;

    /** A digest of the placement that the declaration gave, to tell a repeated PUT from a changed one. */
    private @Nullable String declaredPlacement;

    @Embedded
    private StoredTopology topology;

    private long liveVersion;
    private @Nullable Long liveChange;
    private @Nullable Long latestChange;
    private boolean inFlight;
    private boolean paused;
    private long openWindow;
    private boolean windowUnspent;

    @Transient
    private @Nullable ExpertSettings parsedSettings;

    protected ExpertJob() {}

    ExpertJob(String job, ExpertSettings settings, @Nullable String declaredPlacement) {
        this.job = job;
        this.settings = Documents.write(settings);
        this.declaredPlacement = declaredPlacement;
        this.topology = StoredTopology.of(new Topology(settings.shape(), new TreeSet<>()));
        this.openWindow = 1;
    }

    public static Scope scope(String job) {
        return new Scope(job, FEATURE);
    }

    public Scope scope() {
        return scope(job);
    }

    public String name() {
        return job;
    }

    public ExpertSettings settings() {
        if (parsedSettings == null) {
            parsedSettings = Documents.read(settings, ExpertSettings.class);
        }
        return parsedSettings;
    }

    public void configure(ExpertSettings changed) {
        settings = Documents.write(changed);
        parsedSettings = changed;
    }

    @Nullable
    String declaredPlacement() {
        return declaredPlacement;
    }

    /** The ranks of the live placement. */
    public Topology topology() {
        return topology.read(settings());
    }

    public long liveVersion() {
        return liveVersion;
    }

    /** The rearrangement that made the live placement. */
    public @Nullable Long liveChange() {
        return liveChange;
    }

    /** The last rearrangement that was handed to the ranks. */
    public @Nullable Long latestChange() {
        return latestChange;
    }

    public @Nullable Long changeInFlight() {
        return inFlight ? latestChange : null;
    }

    /** Whether the next plan may move everything: nothing was planned or declared that is worth keeping. */
    public boolean startsAfresh() {
        return liveChange == null && declaredPlacement == null && settings().maxMoves() == null;
    }

    public void begin(long change) {
        latestChange = change;
        inFlight = true;
    }

    /** Ends the flight. When the change did not go live, its loads are left for the next trigger. */
    public void end(boolean wentLive) {
        inFlight = false;
        windowUnspent = !wentLive;
    }

    long advance(Topology next, @Nullable Long change) {
        topology = StoredTopology.of(next);
        liveChange = change;
        return ++liveVersion;
    }

    public boolean paused() {
        return paused;
    }

    public void pause(boolean on) {
        paused = on;
    }

    public long openWindow() {
        return openWindow;
    }

    public void nextWindow() {
        openWindow++;
        windowUnspent = false;
    }

    /** Whether the last closed window led to a change that failed or was cancelled. */
    public boolean windowUnspent() {
        return windowUnspent;
    }
}
