package dev.ballast.roster.collective;

import dev.ballast.platform.Refusal;
import dev.ballast.roster.rules.generations.LiveGeneration;
import dev.ballast.roster.rules.members.Role;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Who takes part in a collective. Ranks count from 0 within the group, workers first. */
public enum CollectiveGroup {
    WORKER,
    SERVER,
    ALL;

    private List<Role> roles() {
        return switch (this) {
            case WORKER -> List.of(Role.WORKER);
            case SERVER -> List.of(Role.SERVER);
            case ALL -> List.of(Role.WORKER, Role.SERVER);
        };
    }

    int size(LiveGeneration generation) {
        return roles().stream().mapToInt(generation::count).sum();
    }

    List<String> names(LiveGeneration generation) {
        return roles().stream().flatMap(role -> generation.names(role).stream()).toList();
    }

    int rankOf(LiveGeneration generation, String member, @Nullable String incarnation) {
        Map.Entry<Role, Integer> place = generation.placeOf(member, incarnation);
        if (!roles().contains(place.getKey())) {
            throw Refusal.invalid(
                    "member %s is a %s, and so no part of the group %s",
                    member, place.getKey().noun(), this);
        }
        return place.getValue() + (this == ALL && place.getKey() == Role.SERVER ? generation.count(Role.WORKER) : 0);
    }
}
