package dev.ballast.federation.store;

import dev.ballast.federation.rules.FederationSettings;
import dev.ballast.federation.rules.Rationale;
import dev.ballast.federation.selection.Pacer;
import dev.ballast.platform.store.DocumentColumn;
import jakarta.persistence.Converter;

/** The records of a federation that are stored as JSON. */
final class DocumentColumns {
    private DocumentColumns() {}

    @Converter(autoApply = true)
    static class OfSettings extends DocumentColumn<FederationSettings> {
        OfSettings() {
            super(FederationSettings.class);
        }
    }

    @Converter(autoApply = true)
    static class OfPacer extends DocumentColumn<Pacer> {
        OfPacer() {
            super(Pacer.class);
        }
    }

    @Converter(autoApply = true)
    static class OfRationale extends DocumentColumn<Rationale> {
        OfRationale() {
            super(Rationale.class);
        }
    }
}
