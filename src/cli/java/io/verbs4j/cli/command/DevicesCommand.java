package io.verbs4j.cli.command;

import static io.verbs4j.cli.common.Output.word;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import io.verbs4j.Device;
import io.verbs4j.Rdma;
import io.verbs4j.cli.common.Output;
import io.verbs4j.model.Capability;
import io.verbs4j.model.DeviceInfo;
import io.verbs4j.model.GidEntry;
import io.verbs4j.model.Limit;
import io.verbs4j.model.PortInfo;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code verbs4j devices}. */
@Command(name = "devices", description = "Lists the devices, with their ports, GIDs and limits.")
public final class DevicesCommand implements Callable<Integer> {
    @Option(
            names = {"-d", "--device"},
            paramLabel = "NAME",
            description = "Show only this device.")
    private @Nullable String name;

    @Mixin
    private Output output = new Output();

    @Override
    public Integer call() {
        List<DeviceInfo> devices = name == null ? Rdma.devices() : List.of();
        if (devices.isEmpty()) {
            // With nothing to list, opening says what is missing.
            try (Device device = name == null ? Rdma.open() : Rdma.open(name)) {
                devices = List.of(device.info());
            }
        }
        for (DeviceInfo device : devices) {
            output.json(json(device));
            print(device);
        }
        return 0;
    }

    private static String guid(DeviceInfo device) {
        return HexFormat.of().toHexDigits(device.guid());
    }

    private void print(DeviceInfo device) {
        output.text(device.name() + " (" + device.provider() + "), GUID " + guid(device) + ", firmware "
                + Output.printable(device.firmware()));
        for (PortInfo port : device.ports()) {
            output.text("  port " + port.number() + ": " + word(port.state()) + ", " + word(port.linkLayer()) + ", MTU "
                    + port.mtu() + (port.lid() == 0 ? "" : ", LID " + port.lid()));
            for (GidEntry entry : port.gids()) {
                output.text("    GID " + entry.index() + ": " + entry.gid() + " (" + word(entry.type()) + ")"
                        + (port.preferredGid().equals(Optional.of(entry)) ? ", the default" : ""));
            }
        }
        if (!device.supports(Capability.RELIABLE_CONNECTIONS)) {
            output.text("  no RC queue pairs: only programs that send datagrams can use it");
        }
        wrap("capabilities", device.capabilities().stream().map(Output::word).toList());
        wrap(
                "limits",
                Stream.of(Limit.values())
                        .map(limit -> word(limit) + " " + device.limit(limit))
                        .toList());
    }

    private void wrap(String heading, List<String> items) {
        output.text("  " + heading + ":");
        for (int first = 0; first < items.size(); first += 3) {
            output.text("    " + String.join(", ", items.subList(first, Math.min(items.size(), first + 3))));
        }
    }

    private static JsonObject json(DeviceInfo device) {
        JsonObject json = new JsonObject();
        json.addProperty("name", device.name());
        json.addProperty("provider", device.provider());
        json.addProperty("guid", guid(device));
        json.addProperty("firmware", device.firmware());
        JsonArray ports = new JsonArray();
        device.ports().forEach(port -> ports.add(json(port)));
        json.add("ports", ports);
        JsonArray capabilities = new JsonArray();
        device.capabilities().forEach(capability -> capabilities.add(word(capability)));
        json.add("capabilities", capabilities);
        JsonObject limits = new JsonObject();
        Stream.of(Limit.values()).forEach(limit -> limits.addProperty(word(limit), device.limit(limit)));
        json.add("limits", limits);
        return json;
    }

    private static JsonObject json(PortInfo port) {
        JsonObject json = new JsonObject();
        json.addProperty("number", port.number());
        json.addProperty("state", word(port.state()));
        json.addProperty("link_layer", word(port.linkLayer()));
        json.addProperty("mtu", port.mtu());
        json.addProperty("lid", port.lid());
        JsonArray gids = new JsonArray();
        for (GidEntry entry : port.gids()) {
            JsonObject gid = new JsonObject();
            gid.addProperty("index", entry.index());
            gid.addProperty("gid", entry.gid().toString());
            gid.addProperty("type", word(entry.type()));
            gid.addProperty("default", port.preferredGid().equals(Optional.of(entry)));
            gids.add(gid);
        }
        json.add("gids", gids);
        return json;
    }
}
