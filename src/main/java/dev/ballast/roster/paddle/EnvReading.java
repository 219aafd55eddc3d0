package dev.ballast.roster.paddle;

import dev.ballast.roster.rules.generations.RoleView;
import dev.ballast.roster.rules.members.Claim;
import dev.ballast.roster.rules.members.Endpoint;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a PaddleCloud environment says.
 *
 * @param distributed false when Paddle would run the program as a single process
 * @param position in its role's list
 * @param listed the endpoint by which peers know it, if the environment gives one
 * @param listedBy the variables that {@code listed} comes from, with their values
 * @param gloo 0 for none, 1 for a group of its own role, 2 for a group of all as well
 */
public record EnvReading(
        RoleView view,
        boolean distributed,
        int position,
        @Nullable Endpoint listed,
        String listedBy,
        String device,
        int gloo,
        List<Claim> claims,
        List<String> warnings) {}
