package dev.ballast.experts.model;

import jakarta.persistence.Embeddable;
import jakarta.persistence.Embedded;
import jakarta.persistence.EmbeddedId;
import jakarta.persistence.Entity;

/** A placement that is or was live. */
@Entity
@jakarta.persistence.Table(name = "expert_placement")
class PlacementVersion {
    @EmbeddedId
    private Key id;

    @Embedded
    private StoredLayout layout;

    @Embeddable
    record Key(String job, long version) {}

    protected PlacementVersion() {}

    PlacementVersion(Key id, Layout layout) {
        this.id = id;
        this.layout = StoredLayout.of(layout);
    }

    long version() {
        return id.version();
    }

    Layout read(ExpertSettings settings) {
        return layout.read(settings);
    }
}
