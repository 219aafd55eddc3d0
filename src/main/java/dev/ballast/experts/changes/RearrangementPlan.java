package dev.ballast.experts.changes;

import dev.ballast.experts.model.ExpertSettings;
import dev.ballast.experts.model.Matrices;
import dev.ballast.experts.model.StoredLayout;
import dev.ballast.experts.planner.CurvePoint;
import dev.ballast.platform.store.Documents;
import jakarta.persistence.AttributeOverride;
import jakarta.persistence.Column;
import jakarta.persistence.Embedded;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;

/** The loads and the two placements of a rearrangement. */
@Entity
class RearrangementPlan {
    @Id
    private long id;

    private byte[] loads;

    @Embedded
    @AttributeOverride(name = "ranks", column = @Column(name = "from_ranks"))
    @AttributeOverride(name = "nodes", column = @Column(name = "from_nodes"))
    @AttributeOverride(name = "deadRanks", column = @Column(name = "from_dead_ranks"))
    @AttributeOverride(name = "placement", column = @Column(name = "from_placement"))
    private StoredLayout source;

    @Embedded
    @AttributeOverride(name = "ranks", column = @Column(name = "to_ranks"))
    @AttributeOverride(name = "nodes", column = @Column(name = "to_nodes"))
    @AttributeOverride(name = "deadRanks", column = @Column(name = "to_dead_ranks"))
    @AttributeOverride(name = "placement", column = @Column(name = "to_placement"))
    private StoredLayout target;

    private String curve;

    protected RearrangementPlan() {}

    RearrangementPlan(long id, Draft draft) {
        this.id = id;
        this.loads = Matrices.pack(draft.loads());
        this.source = StoredLayout.of(draft.from());
        this.target = StoredLayout.of(draft.to());
        this.curve = Documents.write(draft.curve());
    }

    long id() {
        return id;
    }

    Draft read(ExpertSettings settings, Rearrangement change) {
        return new Draft(
                Matrices.unpack(loads),
                source.read(settings),
                target.read(settings),
                change.figures(),
                Documents.readList(curve, CurvePoint.class),
                change.planningTime());
    }
}
