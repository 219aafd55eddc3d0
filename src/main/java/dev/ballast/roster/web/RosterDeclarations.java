package dev.ballast.roster.web;

import dev.ballast.job.OrderedSettings;
import dev.ballast.platform.Scope;
import dev.ballast.roster.rules.RosterSettings;
import dev.ballast.roster.store.RosterProperties;
import dev.ballast.roster.store.RosterStore;
import dev.ballast.roster.store.RosterWriter;
import org.springframework.stereotype.Service;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** Declares rosters, and changes their settings. */
@Service
class RosterDeclarations {
    private final Rosters rosters;
    private final RosterWriter writer;
    private final RosterProperties properties;
    private final OrderedSettings orders;

    RosterDeclarations(Rosters rosters, RosterWriter writer, RosterProperties properties, OrderedSettings orders) {
        this.rosters = rosters;
        this.writer = writer;
        this.properties = properties;
        this.orders = orders;
    }

    RosterView declare(String job, RosterRequest request) {
        Scope scope = RosterStore.scope(job);
        RosterSettings defaults = RosterSettings.undeclared(properties.lastCall(), properties.lease());
        return rosters.view(job, writer.createOrChange(job, roster -> {
            boolean newRun = roster.data().run().outcome() != null;
            RosterRequest allowed =
                    newRun ? request : orders.overrule(scope, roster.data().settings(), request, RosterRequest.class);
            roster.declare(allowed.toSettings(defaults, properties.members()));
            orders.declared(scope, newRun);
        }));
    }

    RosterView amend(String job, RosterRequest changes) {
        ObjectNode given = JsonMapper.shared().valueToTree(changes);
        return rosters.view(job, writer.change(job, roster -> {
            RosterSettings present = roster.data().settings();
            roster.declare(changes.over(present).toSettings(present, properties.members()));
            orders.add(RosterStore.scope(job), given.removeNulls().propertyNames());
        }));
    }
}
