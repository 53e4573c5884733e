package io.verbs4j.cli.doctor;

import static io.verbs4j.cli.doctor.Finding.PROMPT;
import static io.verbs4j.cli.doctor.Finding.command;

import io.verbs4j.model.GidEntry;
import io.verbs4j.model.PortInfo;
import java.util.List;
import java.util.Optional;

/** Judges the state and the GIDs of one port. */
record PortCheck(String device, PortInfo port, Optional<String> networkInterface) {
    List<Finding> findings() {
        if (!port.isActive()) {
            return List.of(inactive());
        }
        return List.of(Finding.ok("port_state", subject(), "active, " + link() + ", MTU " + port.mtu()), gids());
    }

    private String subject() {
        return device + " port " + port.number();
    }

    private boolean ethernet() {
        return port.linkLayer() == PortInfo.LinkLayer.ETHERNET;
    }

    private String link() {
        return ethernet()
                ? "Ethernet" + networkInterface.map(name -> " on " + name).orElse("")
                : "InfiniBand";
    }

    private Finding inactive() {
        boolean linked = port.state() == PortInfo.State.INITIALIZING || port.state() == PortInfo.State.ARMED;
        if (linked && !ethernet()) {
            return Finding.problem(
                    "port_state",
                    subject(),
                    "it has a link, and is waiting for a subnet manager to activate it",
                    "Start one, on a switch or on one host of the fabric:",
                    PROMPT + "sudo systemctl start opensm");
        }
        String cable = "Check the cable and the switch port";
        String[] fix = networkInterface
                .map(name -> new String[] {command("sudo ip link set {} up", name), cable})
                .orElse(new String[] {cable});
        return Finding.problem("port_state", subject(), "it is down (" + link() + ")", fix);
    }

    private Finding gids() {
        String fix = networkInterface
                .map(name -> command("sudo ip address add ADDRESS/PREFIX dev {}", name))
                .orElse("Give its network interface an IP address");
        Optional<GidEntry> preferred = port.preferredGid();
        if (preferred.isEmpty()) {
            return port.needsGlobalRoute()
                    ? Finding.problem("gid", subject(), "it has no GID, so no peer can address it", fix)
                    : Finding.ok("gid", subject(), "none; peers address it by LID " + port.lid());
        }
        GidEntry gid = preferred.get();
        String text = "index " + gid.index() + ", " + gid.gid() + ", " + gid.type();
        if (!ethernet()) {
            return Finding.ok("gid", subject(), text);
        }
        return port.address()
                .map(address -> Finding.ok("gid", subject(), text + "; its address is " + address.getHostAddress()))
                .orElseGet(() -> Finding.warning(
                        "gid",
                        subject(),
                        "it has no routable IP address in this network namespace (" + text + ")",
                        fix));
    }
}
