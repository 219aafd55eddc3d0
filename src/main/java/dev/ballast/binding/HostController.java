package dev.ballast.binding;

import dev.ballast.binding.Hosts.HostAllotment;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.Parameter;
import jakarta.validation.Valid;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequestMapping("/api/v1/hosts")
class HostController {

    private final Hosts hosts;

    HostController(Hosts hosts) {
        this.hosts = hosts;
    }

    @Operation(
            summary = "List hosts",
            description = "By name, each with its devices, their cores and the reported bindings.")
    @GetMapping
    Page<HostView> list(Paging paging) {
        return hosts.list(paging);
    }

    @Operation(
            summary = "Describe a host and get its allotment",
            description =
                    "Takes the raw outputs of the vendor's tool and the CPU layout, and replaces the host's stored topology. An output that cannot be read becomes a note, as long as another one lists devices.")
    @PutMapping("/{host}")
    HostAllotment describe(@PathVariable String host, @Valid @RequestBody HostFacts facts) {
        return hosts.describe(host, facts);
    }

    @Operation(summary = "Show a host", description = "Its devices, their cores and the reported bindings.")
    @GetMapping("/{host}")
    HostView show(@PathVariable String host) {
        return hosts.show(host);
    }

    @Operation(
            summary = "Forget a host",
            description = "With its bindings. No process is affected, and deleting it again changes nothing.")
    @DeleteMapping("/{host}")
    @ResponseStatus(HttpStatus.NO_CONTENT)
    void delete(@PathVariable String host) {
        hosts.delete(host);
    }

    @Operation(
            summary = "Report a binding",
            description =
                    "Records the mask that a process has set. A report under the same name replaces it, but a job's token replaces only that job's.")
    @PutMapping("/{host}/bindings/{binding}")
    BindingView report(
            @PathVariable String host,
            @Parameter(description = "Any name that is unique on the host") @PathVariable String binding,
            @Valid @RequestBody BindingReport report) {
        return hosts.report(host, binding, report);
    }
}
