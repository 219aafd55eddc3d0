package dev.ballast.roster.web;

import static dev.ballast.roster.paddle.RoleVariables.listVariable;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Refusal;
import dev.ballast.roster.paddle.EnvReader;
import dev.ballast.roster.paddle.EnvReading;
import dev.ballast.roster.rules.RosterMode;
import dev.ballast.roster.rules.RosterSettings;
import dev.ballast.roster.rules.generations.RoleView;
import dev.ballast.roster.rules.members.AddressWarnings;
import dev.ballast.roster.rules.members.Applicant;
import dev.ballast.roster.rules.members.Claim;
import dev.ballast.roster.rules.members.Endpoint;
import dev.ballast.roster.rules.members.Launcher;
import dev.ballast.roster.rules.members.Registration;
import dev.ballast.roster.rules.members.Role;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.Valid;
import jakarta.validation.constraints.Min;
import jakarta.validation.constraints.Pattern;
import jakarta.validation.constraints.Size;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

@Schema(description = "Either role and endpoint, or env")
record MemberRequest(
        @Schema(description = "WORKER by default") @Nullable Role role,

        @Schema(description = "host:port or [IPv6]:port, where peers reach it") @Size(max = 300) @Nullable
        String endpoint,

        @Schema(description = "The place that it must have among its role, from 0") @Min(0) @Nullable
        Integer index,

        @Schema(description = "A PaddleCloud environment, which gives the role, the endpoint and the index")
        @Size(max = ResolveController.MOST_VARIABLES)
        @Nullable
        Map<String, String> env,

        @Schema(description = "Hosts with one label get adjacent ranks") @Size(max = 128) @Nullable
        String rack,

        @Schema(description = "A heter worker's device; cpu by default") @Pattern(regexp = "^(cpu|gpu|xpu)$") @Nullable
        String device,

        @Schema(description = "Text that is new for each start of the process, which tells a restart from a retry")
        @Size(min = 1, max = 128)
        @Nullable
        String incarnation,

        @Schema(description = "How many processes a worker starts, on which all workers must agree") @Min(1) @Nullable
        Integer processes,

        @Schema(description = "Whether it holds a heartbeat open at all times, and so can answer a roll call at once")
        @Nullable
        Boolean confirms,

        @Schema(description = "Whether it answers the notice DRAIN") @Nullable
        Boolean drains,

        @Schema(description = "When it tests its node; NEVER by default. It gets no place while `checkDue`")
        Launcher.@Nullable Checks checks,

        @Schema(
                description =
                        "The same for all members of one run. A member of a run that is over is refused, and starts no other")
        @Size(min = 1, max = 128)
        @Nullable
        String runId,

        @Schema(description = "A digest of what it runs, by which a late member with no runId is known")
        @Size(min = 1, max = 128)
        @Nullable
        String command,

        @Schema(description = "Declares the roster if nobody has. Otherwise its mode and sizes must agree")
        @Valid
        @Nullable
        RosterRequest roster) {

    /** A long environment takes a while to read, so that is done before the lock, in the mode that the roster has now. */
    Map<RosterMode, EnvReading> readAhead(Supplier<Optional<RosterSettings>> present) {
        Map<String, String> variables = env;
        if (variables == null) {
            return Map.of();
        }
        Optional<RosterMode> mode = roster == null
                ? present.get().filter(RosterSettings::declared).map(RosterSettings::mode)
                : Optional.of(roster.modeOrDefault());
        return mode.map(known -> Map.of(known, read(variables, known))).orElse(Map.of());
    }

    private static EnvReading read(Map<String, String> variables, RosterMode mode) {
        return EnvReader.read(variables, mode == RosterMode.COLLECTIVE);
    }

    Applicant toApplicant(String name, RosterSettings settings, String caller, Map<RosterMode, EnvReading> readAhead) {
        if (env != null) {
            EnvReading reading = readAhead.get(settings.mode());
            return fromEnvironment(name, reading == null ? read(env, settings.mode()) : reading, settings, caller);
        }
        if (endpoint == null) {
            throw Refusal.invalid(
                    "endpoint and env are both missing; give a role and an endpoint, or a PaddleCloud environment");
        }
        Endpoint address = Endpoint.parse("endpoint", endpoint);
        Registration registration = new Registration(
                requireNonNullElse(role, Role.WORKER),
                address,
                index,
                requireNonNullElse(rack, ""),
                requireNonNullElse(device, "cpu"),
                processes == null ? List.of() : List.of(Claim.of("--nproc-per-node", processes.toString())),
                launcher());
        return new Applicant(
                name,
                registration,
                incarnation,
                "endpoint",
                "index",
                AddressWarnings.ofCaller(address, caller),
                requireNonNullElse(confirms, false),
                null);
    }

    private Launcher launcher() {
        return new Launcher(
                requireNonNullElse(drains, false), requireNonNullElse(checks, Launcher.Checks.NEVER), runId, command);
    }

    private Applicant fromEnvironment(String name, EnvReading reading, RosterSettings settings, String caller) {
        if (role != null || endpoint != null || index != null || device != null) {
            throw Refusal.invalid(
                    "env gives the role, endpoint, index and device; leave those fields out, or leave env out");
        }
        RoleView view = reading.view();
        Endpoint address = reading.listed();
        if (!reading.distributed()) {
            throw Refusal.invalid("the roster is %s, but %s", settings.mode(), String.join(". ", reading.warnings()));
        }
        if (address == null) {
            throw Refusal.invalid("%s is not set; list this member's endpoint in it", listVariable(view.role()));
        }
        checkSizes(reading, settings);
        Registration registration = new Registration(
                view.role(),
                address,
                reading.position(),
                requireNonNullElse(rack, ""),
                reading.device(),
                reading.claims(),
                launcher());
        boolean numbered = view.role() == Role.WORKER || view.role() == Role.COORDINATOR;
        return new Applicant(
                name,
                registration,
                incarnation,
                reading.listedBy(),
                numbered ? "PADDLE_TRAINER_ID" : "its position in " + listVariable(view.role()),
                Stream.concat(reading.warnings().stream(), AddressWarnings.ofCaller(address, caller).stream())
                        .toList(),
                requireNonNullElse(confirms, false),
                null);
    }

    private static void checkSizes(EnvReading reading, RosterSettings settings) {
        RoleView view = reading.view();
        int workers = view.workerEndpoints().isEmpty()
                ? view.workerNum()
                : view.workerEndpoints().size();
        Map<String, Integer> listed = Map.of(
                listVariable(Role.WORKER), workers,
                listVariable(Role.SERVER), view.serverNum(),
                listVariable(Role.HETER_WORKER), view.heterWorkerNum(),
                listVariable(Role.COORDINATOR), view.coordinatorEndpoints().size());
        String stages = Stream.concat(Stream.of(workers), settings.heterStages().stream())
                .map(String::valueOf)
                .collect(Collectors.joining(","));
        for (Claim claim : reading.claims()) {
            if (claim.contradicts(Claim.of(EnvReader.WORKER_NUM, String.valueOf(workers)))) {
                throw Refusal.invalid(
                        "%s='%s', but %s lists %d; make them agree",
                        claim.variable(), claim.excerpt(), listVariable(Role.WORKER), workers);
            }
            boolean counts = claim.variable().equals(EnvReader.WORKER_NUM);
            boolean misfit = claim.contradicts(Claim.of(EnvReader.STAGE_SIZES, stages));
            for (Role role : Role.values()) {
                int size = requireNonNull(listed.get(listVariable(role)));
                boolean about = claim.variable().equals(listVariable(role)) || (counts && role == Role.WORKER);
                misfit |= about && (size < settings.least(role) || size > settings.most(role));
            }
            if (misfit) {
                throw Refusal.conflict(
                        "%s='%s' does not fit the roster, which is %s; correct it, or change the roster with a PUT",
                        claim.variable(), claim.excerpt(), settings.shape());
            }
        }
    }
}
