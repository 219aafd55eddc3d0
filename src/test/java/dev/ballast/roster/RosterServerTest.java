package dev.ballast.roster;

import dev.ballast.testing.Api;
import dev.ballast.testing.ServerTest;
import java.util.List;
import tools.jackson.databind.JsonNode;

/** Short forms of the calls that roster tests make. */
public abstract class RosterServerTest extends ServerTest {
    protected final String roster = "/jobs/" + job + "/roster";

    /** JSON may be written with single quotes. */
    protected static String json(String text) {
        return text.replace('\'', '"');
    }

    protected static List<String> strings(JsonNode array) {
        return array.valueStream().map(JsonNode::asString).toList();
    }

    protected JsonNode declare(String settings) {
        return api.put(roster, json(settings)).ok();
    }

    protected Api.Reply register(String name, String body) {
        return api.put(roster + "/members/" + name, json(body));
    }

    /** Each on a host of its own name. */
    protected void join(String... names) {
        for (String name : names) {
            register(name, "{'endpoint': '" + name + ":6170'}").ok();
        }
    }

    protected JsonNode member(String name) {
        return api.get(roster + "/members/" + name).ok();
    }

    /** Such as "ASSIGNED 0 in 2": the state, the rank and the generation. */
    protected String standing(String name) {
        JsonNode member = member(name);
        return member.get("state").asString() + (member.has("rank") ? " " + member.get("rank") : "") + " in "
                + member.get("generation");
    }

    protected JsonNode status() {
        return api.get(roster).ok();
    }

    protected String concerns() {
        return String.join("\n", strings(status().get("concerns")));
    }

    protected JsonNode tell(String name, String route, String body) {
        return api.post(roster + "/members/" + name + "/" + route, json(body)).ok();
    }

    /** Newest first, such as "CRASH b 1": the cause, the member and its rank. */
    protected List<String> incidents() {
        return api.get(roster + "/incidents")
                .ok()
                .get("items")
                .valueStream()
                .map(each -> each.get("cause").asString() + " "
                        + each.get("member").asString("null") + " " + each.get("rank"))
                .toList();
    }
}
