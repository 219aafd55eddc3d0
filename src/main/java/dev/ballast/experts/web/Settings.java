package dev.ballast.experts.web;

import dev.ballast.experts.rules.Declarations;
import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.experts.rules.ExpertSettings;
import dev.ballast.experts.store.ExpertProperties;
import dev.ballast.experts.store.ExpertWriter;
import dev.ballast.job.OrderedSettings;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Scope;
import dev.ballast.platform.security.Caller;
import dev.ballast.platform.web.Requests;
import java.util.List;
import org.springframework.stereotype.Service;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** Declares a job and changes its settings. What a request leaves out stays as it is, and null gives the default. */
@Service
public class Settings {
    /** What a {@code model} gives anew. */
    private static final List<String> OF_MODEL = List.of(
            "layers",
            "denseLayers",
            "draftLayers",
            "experts",
            "zeroExperts",
            "expertBytes",
            "picks",
            "hidden",
            "expertWidth",
            "routerGroups",
            "routerGroupPicks");

    /** Their defaults depend on the delivery. */
    private static final List<String> OF_DELIVERY = List.of("minTokens", "minGain", "coolDown");

    private final ExpertWriter writer;
    private final ExpertProperties defaults;
    private final JsonMapper json;
    private final Requests requests;
    private final OrderedSettings orders;

    Settings(
            ExpertWriter writer,
            ExpertProperties defaults,
            JsonMapper json,
            Requests requests,
            OrderedSettings orders) {
        this.writer = writer;
        this.defaults = defaults;
        this.json = json;
        this.requests = requests;
        this.orders = orders;
    }

    /** Goes live, or hands every replica back to its own balancer. */
    public void setShadow(String job, boolean shadow) {
        amend(job, json.createObjectNode().put("shadow", shadow));
    }

    void declare(String job, ObjectNode fields) {
        int[][] placement = read(fields).placement();
        Scope scope = ExpertJob.scope(job);
        writer.declare(
                job,
                present -> {
                    ExpertSettings wanted = present.map(
                                    kept -> over(kept, orders.overrule(scope, kept, fields, ObjectNode.class)))
                            .orElseGet(() -> read(fields).resolve(defaults));
                    if (present.filter(kept -> kept.shadow() != wanted.shadow()).isPresent()) {
                        Caller.requireOperator("change a job's mode");
                    }
                    orders.declared(scope, false);
                    return wanted;
                },
                placement);
    }

    void amend(String name, ObjectNode fields) {
        if (read(fields).placement() != null) {
            throw Refusal.invalid("placement is no setting; only the PUT that creates a job takes one");
        }
        writer.run(name, job -> {
            Declarations.declare(job, over(job.settings(), fields), null, null);
            orders.add(job.scope(), fields.propertyNames());
            // A change of mode has told the delivery already.
            if (fields.has("shadow")
                    && job.settings().shadow() == job.storedHead().settings().shadow()) {
                job.delivery().modeWasSet(job);
            }
        });
    }

    private ExpertSettings over(ExpertSettings present, ObjectNode fields) {
        ObjectNode kept = json.valueToTree(present);
        if (fields.has("delivery")) {
            ObjectNode usual =
                    json.valueToTree(read(kept.deepCopy().remove(OF_DELIVERY)).resolve(defaults));
            kept.remove(OF_DELIVERY.stream()
                    .filter(name -> usual.get(name).equals(kept.get(name)))
                    .toList());
        }
        if (fields.hasNonNull("model")) {
            kept.remove(OF_MODEL);
        }
        return read(kept.setAll(fields)).resolve(defaults);
    }

    private ExpertRequest read(ObjectNode fields) {
        return requests.read(fields, ExpertRequest.class);
    }
}
