package dev.ballast.console;

import dev.ballast.binding.HostView;
import dev.ballast.binding.Hosts;
import dev.ballast.platform.web.Page;
import dev.ballast.platform.web.Paging;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Controller;
import org.springframework.ui.Model;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;

/** Hosts, their devices and the cores allotted to each. */
@Controller
class HostPages {
    private static final int HOSTS_ON_A_PAGE = 20;

    private final Hosts hosts;

    HostPages(Hosts hosts) {
        this.hosts = hosts;
    }

    @GetMapping("/console/hosts")
    String page(@RequestParam(required = false) @Nullable String cursor, Model model) {
        Page<HostView> page = hosts.list(new Paging(cursor, HOSTS_ON_A_PAGE));
        model.addAttribute(
                "hosts", new Page<>(page.items().stream().map(HostCard::of).toList(), page.next()));
        return "hosts";
    }
}
