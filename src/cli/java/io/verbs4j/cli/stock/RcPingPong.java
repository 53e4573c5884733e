package io.verbs4j.cli.stock;

import io.verbs4j.Device;
import io.verbs4j.QueuePair;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.common.DeviceChoice;
import io.verbs4j.cli.common.Sizes;
import io.verbs4j.cli.measure.Compared;
import io.verbs4j.cli.measure.ControlAddress;
import io.verbs4j.cli.measure.ForeignPeer;
import io.verbs4j.cli.measure.LatencyResult;
import io.verbs4j.cli.measure.Loop;
import io.verbs4j.cli.measure.Observer;
import io.verbs4j.cli.measure.Round;
import io.verbs4j.cli.measure.Settings;
import io.verbs4j.cli.measure.TestEnd;
import io.verbs4j.cli.measure.Timing;
import io.verbs4j.cli.measure.Watchdog;
import io.verbs4j.model.Endpoint;
import io.verbs4j.model.Gid;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Either end of {@code ibv_rc_pingpong}. Nothing is negotiated, so both must be given the same options. */
public final class RcPingPong implements ForeignPeer {
    private static final String ADDRESS = "its address";

    /** LID, queue pair number, packet sequence number and GID. */
    private static final Pattern FORM =
            Pattern.compile("(\\p{XDigit}{4}):(\\p{XDigit}{6}):(\\p{XDigit}{6}):(\\p{XDigit}{32})\\x00");

    /** The tool sends no closing message, so stay connected long enough to acknowledge its last send. */
    private static final long LINGER_MILLIS = 100;

    @Override
    public void run(Settings settings, DeviceChoice choice, ControlAddress control, Observer observer)
            throws IOException, InterruptedException {
        try (Watchdog watchdog = new Watchdog(control.timeout(), observer);
                Device device = choice.open()) {
            TestEnd end = new TestEnd(device, choice, settings, !control.isServer(), true, watchdog);
            Loop loop = Loop.of(end, List.of());
            try (Exchange exchange = new SocketExchange(control, "ibv_rc_pingpong", observer, watchdog.alarm)) {
                connect(end, exchange);
            }
            Round round = Round.counted(settings.sizes().get(0), settings.iterations());
            watchdog.announce(Sizes.format(round.size()), round.iterations(), Duration.ZERO);
            loop.prepare(round);
            observer.measuring();
            Timing all = loop.run(round).scaledTo(round.iterations());
            observer.result(LatencyResult.of(
                    end.chosenPort(), settings.traffic(), round.size(), List.of(all), Compared.NOTHING));
            Thread.sleep(LINGER_MILLIS);
        }
    }

    /** The server is ready to receive before it answers. */
    private static void connect(TestEnd end, Exchange exchange) {
        QueuePair queuePair = end.queuePairs().get(0);
        Endpoint own = queuePair.endpoint();
        byte[] record = String.format(
                        Locale.ROOT,
                        "%04x:%06x:%06x:%s\0",
                        own.lid(),
                        own.number(),
                        own.sequenceNumber(),
                        HexFormat.of().formatHex(own.gid().toBytes()))
                .getBytes(StandardCharsets.US_ASCII);
        if (!exchange.isServer) {
            exchange.write(record, ADDRESS);
        }
        Matcher fields = exchange.parse(exchange.read(record.length, ADDRESS), FORM, ADDRESS);
        Gid gid = Gid.of(HexFormat.of().parseHex(fields.group(4)));
        if (gid.equals(Gid.NONE) && own.lid() == 0) {
            throw new CommandFailure("the peer sent no GID, which an Ethernet port needs; give ibv_rc_pingpong -g "
                    + Math.max(0, end.chosenPort().gidIndex()));
        }
        queuePair.connect(Endpoint.builder(HexFormat.fromHexDigits(fields.group(2)))
                .lid(HexFormat.fromHexDigits(fields.group(1)))
                .sequenceNumber(HexFormat.fromHexDigits(fields.group(3)))
                .gid(gid)
                .mtu(own.mtu())
                .build());
        if (exchange.isServer) {
            exchange.write(record, ADDRESS);
            exchange.readDone();
        } else {
            exchange.writeDone();
        }
    }
}
