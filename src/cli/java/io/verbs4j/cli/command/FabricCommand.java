package io.verbs4j.cli.command;

import static io.verbs4j.cli.common.Output.word;

import com.google.gson.JsonObject;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.common.DeviceOptions;
import io.verbs4j.cli.common.Output;
import io.verbs4j.cli.common.Seconds;
import io.verbs4j.fabric.SubnetAdministrator;
import io.verbs4j.model.Gid;
import io.verbs4j.model.PathRecord;
import io.verbs4j.model.SubnetManager;
import io.verbs4j.model.SubnetNode;
import java.math.BigDecimal;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.OptionalDouble;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code verbs4j fabric}. It has a {@code -d} and an {@code -i} of its own, since it needs no GID and only InfiniBand will do. */
@Command(name = "fabric", description = "Shows InfiniBand's subnet manager, and its nodes or the path to a port.")
public final class FabricCommand implements Callable<Integer> {
    private static final int HIGHEST_LID = 0xbfff;
    private static final String NODE_ROW = "%5s  %-7s  %-16s  %-16s  %7s  %s";

    private interface Destination {
        PathRecord find(SubnetAdministrator administrator) throws InterruptedException;
    }

    @Option(
            names = {"-d", "--device"},
            paramLabel = "NAME",
            description = "The device. Default: VERBS4J_DEVICE, else the first with an active InfiniBand port.")
    private @Nullable String name;

    @Option(
            names = {"-i", "--ib-port"},
            paramLabel = "N",
            description = "The device's port, from 1. Default: the first that is active.")
    private @Nullable Integer port;

    @Option(
            names = "--path",
            paramLabel = "LID|GID",
            split = ",",
            description = "Show the path to these ports, in place of the nodes.")
    private List<String> paths = new ArrayList<>();

    @Option(
            names = "--timeout",
            paramLabel = "SECONDS",
            converter = Seconds.class,
            description = "How long to wait for each answer. Default: 10.")
    private Duration timeout = Duration.ofSeconds(10);

    @Mixin
    private Output output = new Output();

    @Override
    public Integer call() throws InterruptedException {
        List<Destination> destinations =
                paths.stream().map(FabricCommand::destination).toList();
        try (SubnetAdministrator administrator = open()) {
            print(administrator.manager(), administrator);
            if (destinations.isEmpty()) {
                print(administrator.nodes());
            }
            for (Destination destination : destinations) {
                print(destination.find(administrator));
            }
        }
        return 0;
    }

    private SubnetAdministrator open() {
        DeviceOptions.checkPort(port);
        String device = name != null ? name : DeviceOptions.configuredName();
        if (port != null && device == null) {
            throw CommandFailure.usage("--ib-port needs --device");
        }
        try {
            return device != null
                    ? SubnetAdministrator.open(device, port == null ? 0 : port, timeout)
                    : SubnetAdministrator.open(timeout);
        } catch (IllegalArgumentException e) {
            throw CommandFailure.usage(CommandFailure.describe(e));
        }
    }

    private static Destination destination(String text) {
        if (text.matches("[0-9]{1,5}|0x\\p{XDigit}{1,4}")) {
            int lid = text.startsWith("0x") ? Integer.decode(text) : Integer.parseInt(text);
            if (lid >= 1 && lid <= HIGHEST_LID) {
                return administrator -> administrator.pathTo(lid);
            }
        }
        Gid gid = gid(text);
        if (gid.equals(Gid.NONE)) {
            throw CommandFailure.usage("--path takes a LID from 1 to " + HIGHEST_LID
                    + " or a GID such as fe80::2:c903:1:2, not '" + Output.printable(text) + "'");
        }
        return administrator -> administrator.pathTo(gid);
    }

    private static Gid gid(String text) {
        try {
            // In brackets it can only be an IPv6 literal, so no name is looked up.
            return text.matches("\\p{XDigit}*:[\\p{XDigit}:]+")
                    ? Gid.of(InetAddress.getByName("[" + text + "]"))
                    : Gid.NONE;
        } catch (UnknownHostException notALiteral) {
            return Gid.NONE;
        }
    }

    private static String hex(long guid) {
        return HexFormat.of().toHexDigits(guid);
    }

    private static JsonObject row(String kind, int lid, long guid) {
        JsonObject json = new JsonObject();
        json.addProperty("kind", kind);
        json.addProperty("lid", lid);
        json.addProperty("guid", hex(guid));
        return json;
    }

    private void print(SubnetManager manager, SubnetAdministrator administrator) {
        JsonObject json = row("manager", manager.lid(), manager.guid());
        json.addProperty("state", word(manager.state()));
        json.addProperty("priority", manager.priority());
        json.addProperty("activity_count", manager.activityCount());
        output.json(json);
        output.text("Subnet manager of " + administrator.device() + " port " + administrator.port() + ": LID "
                + manager.lid() + ", GUID " + hex(manager.guid()) + ", " + word(manager.state()) + ", priority "
                + manager.priority());
    }

    private void print(List<SubnetNode> nodes) {
        output.text(
                String.format(Locale.ROOT, NODE_ROW, "LID", "type", "node GUID", "port GUID", "port", "description"));
        for (SubnetNode node : nodes) {
            JsonObject json = row("node", node.lid(), node.guid());
            json.addProperty("type", word(node.type()));
            json.addProperty("port_guid", hex(node.portGuid()));
            json.addProperty("port", node.port());
            json.addProperty("ports", node.portCount());
            json.addProperty("vendor_id", node.vendorId());
            json.addProperty("device_id", node.deviceId());
            json.addProperty("description", node.description());
            output.json(json);
            output.text(String.format(
                    Locale.ROOT,
                    NODE_ROW,
                    node.lid(),
                    word(node.type()),
                    hex(node.guid()),
                    hex(node.portGuid()),
                    node.port() + "/" + node.portCount(),
                    Output.printable(node.description())));
        }
    }

    private void print(PathRecord path) {
        long portGuid = ByteBuffer.wrap(path.destinationGid().toBytes()).getLong(Long.BYTES);
        JsonObject json = row("path", path.destinationLid(), portGuid);
        json.addProperty("gid", path.destinationGid().toString());
        json.addProperty("source_lid", path.sourceLid());
        json.addProperty("source_gid", path.sourceGid().toString());
        json.addProperty("pkey", path.partitionKey());
        json.addProperty("service_level", path.serviceLevel());
        json.addProperty("mtu", path.mtu());
        json.addProperty("rate", path.rate());
        OptionalDouble rate = path.gigabitsPerSecond();
        rate.ifPresent(gigabits -> json.addProperty("gbit_per_second", gigabits));
        json.addProperty("packet_lifetime", path.packetLifetime());
        json.addProperty("hop_limit", path.hopLimit());
        json.addProperty("traffic_class", path.trafficClass());
        json.addProperty("flow_label", path.flowLabel());
        output.json(json);
        String speed = rate.isPresent()
                ? BigDecimal.valueOf(rate.getAsDouble()).stripTrailingZeros().toPlainString() + " Gb/s"
                : "rate code " + path.rate();
        output.text("Path from LID " + path.sourceLid() + " to LID " + path.destinationLid() + " ("
                + path.destinationGid() + "): " + speed + ", MTU " + path.mtu() + ", service level "
                + path.serviceLevel() + ", P_Key 0x" + Integer.toHexString(path.partitionKey()));
    }
}
