package io.verbs4j.cli.stock;

import io.verbs4j.QueuePair;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.measure.TestEnd;
import io.verbs4j.model.Endpoint;
import io.verbs4j.model.Gid;
import io.verbs4j.model.RemoteBuffer;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The messages of perftest's TCP connection: its greeting, the records that describe queue pairs and also serve as barriers, and its results. */
final class PerftestHandshake {
    private static final String VERSION = "6.06";
    private static final int VERSION_BYTES = 16;

    /** Older releases have other records, and newer ones add an exchange of parameters. */
    private static final BigDecimal OLDEST = new BigDecimal("5.70");

    private static final BigDecimal FIRST_TOO_NEW = new BigDecimal("6.28");
    private static final int PAGE = 4096;
    private static final int CACHE_LINE = 64;
    private static final int QUEUE_KEY = 0x11111111;

    /** With {@code -R} a key record is a C struct of big-endian numbers. Only the memory's key and address matter then. */
    private static final int BINARY_BYTES = 56;

    private static final int BINARY_KEY = 16;
    private static final int BINARY_ADDRESS = 24;

    private static final String KEYS = "its keys";
    private static final Pattern VERSION_FORM = Pattern.compile("(?s)([0-9]{1,3}\\.[0-9]{1,3})\\x00.*");
    private static final Pattern MTU_FORM = Pattern.compile("([1-5])\\x00");

    /** LID, read depth, queue pair number, packet sequence number, key, address, perhaps a GID, shared queue. */
    private static final Pattern KEYS_FORM = Pattern.compile(
            "(#{4}):(#{4}):(#{6}):(#{6}):(#{8}):(#{16}):((?:#{2}:){16})?#{8}:?\\x00".replace("#", "\\p{XDigit}"));

    /** What a client measured at its last size. */
    record Report(long size, long iterations, double mebibytesPerSecond, double millionsPerSecond) {}

    private final Exchange exchange;
    private final TestEnd end;
    private final List<byte[]> records = new ArrayList<>();

    /** Each side assumes its own form of record, which has a GID on Ethernet and wherever one is named. */
    PerftestHandshake(Exchange exchange, TestEnd end, boolean withGid) {
        this.exchange = exchange;
        this.end = end;
        for (QueuePair queuePair : end.queuePairs()) {
            RemoteBuffer memory = end.isTarget() ? end.exposed(records.size()) : RemoteBuffer.of(0, 0, 0);
            if (exchange instanceof RdmaExchange) {
                records.add(ByteBuffer.allocate(BINARY_BYTES)
                        .putInt(BINARY_KEY, memory.key())
                        .putLong(BINARY_ADDRESS, memory.address())
                        .array());
                continue;
            }
            Endpoint own = queuePair.endpoint();
            String text = String.format(
                    Locale.ROOT,
                    "%04x:%04x:%06x:%06x:%08x:%016x:",
                    own.lid(),
                    own.responderDepth(),
                    own.number(),
                    own.sequenceNumber(),
                    memory.key(),
                    memory.address());
            String rest =
                    withGid ? HexFormat.ofDelimiter(":").formatHex(own.gid().toBytes()) + ":00000000:" : "00000000";
            records.add((text + rest + "\0").getBytes(StandardCharsets.US_ASCII));
        }
    }

    /** Connects the queue pairs, and returns the peer's memory for each. */
    List<RemoteBuffer> connect() throws InterruptedException {
        int mtu = open();
        List<RemoteBuffer> targets =
                exchange instanceof RdmaExchange rdma ? connectByAddress(rdma) : connectByEndpoint(mtu);
        for (int index = 0; index < records.size(); index++) {
            meet(index);
        }
        meet();
        return targets;
    }

    private List<RemoteBuffer> connectByAddress(RdmaExchange rdma) throws InterruptedException {
        meet();
        for (QueuePair queuePair : end.queuePairs()) {
            rdma.connect(queuePair);
        }
        meet();
        List<RemoteBuffer> targets = new ArrayList<>();
        for (byte[] own : records) {
            ByteBuffer theirs = ByteBuffer.wrap(exchange.trade(own, KEYS));
            targets.add(RemoteBuffer.of(theirs.getLong(BINARY_ADDRESS), end.span(), theirs.getInt(BINARY_KEY)));
        }
        return targets;
    }

    private List<RemoteBuffer> connectByEndpoint(int mtu) {
        List<RemoteBuffer> targets = new ArrayList<>();
        for (int index = 0; index < records.size(); index++) {
            Matcher fields = tradeKeys(index);
            String gid = fields.group(7);
            QueuePair queuePair = end.queuePairs().get(index);
            end.connect(
                    queuePair,
                    Endpoint.builder(HexFormat.fromHexDigits(fields.group(3)))
                            .type(queuePair.type())
                            .queueKey(QUEUE_KEY)
                            .lid(HexFormat.fromHexDigits(fields.group(1)))
                            .responderDepth(Math.min(255, HexFormat.fromHexDigits(fields.group(2))))
                            .sequenceNumber(HexFormat.fromHexDigits(fields.group(4)))
                            .gid(gid == null ? Gid.NONE : Gid.of(HexFormat.of().parseHex(gid.replace(":", ""))))
                            .mtu(mtu)
                            .build());
            targets.add(RemoteBuffer.of(
                    HexFormat.fromHexDigitsToLong(fields.group(6)),
                    end.span(),
                    HexFormat.fromHexDigits(fields.group(5))));
        }
        return targets;
    }

    private Matcher tradeKeys(int index) {
        return exchange.parse(exchange.trade(records.get(index), KEYS), KEYS_FORM, KEYS);
    }

    /** Returns once the peer has come as far. */
    void meet() {
        meet(0);
    }

    private void meet(int index) {
        if (exchange instanceof RdmaExchange) {
            exchange.trade(records.get(index), KEYS);
        } else {
            tradeKeys(index);
        }
    }

    /** Returns the MTU that both can use. */
    private int open() {
        byte[] ours = Arrays.copyOf(VERSION.getBytes(StandardCharsets.US_ASCII), VERSION_BYTES);
        BigDecimal version =
                new BigDecimal(exchange.parse(exchange.trade(ours, "its version"), VERSION_FORM, "its version")
                        .group(1));
        if (version.compareTo(OLDEST) < 0 || version.compareTo(FIRST_TOO_NEW) >= 0) {
            throw new CommandFailure("the peer is perftest " + version + ", and verbs4j speaks to versions from "
                    + OLDEST + " to before " + FIRST_TOO_NEW);
        }
        // Small messages cycle through a page, and the larger of the two pages wins.
        long page = Integer.toUnsignedLong(tradeInt(PAGE, "its page size"));
        if (end.isTarget() && page > end.span()) {
            throw new CommandFailure("the peer has pages of " + page + " bytes; use a --size of at least that");
        }
        tradeInt(CACHE_LINE, "its cache line size");
        byte[] mtu = {
            (byte) ('1' + Integer.numberOfTrailingZeros(end.chosenPort().mtu() / 256)), 0
        };
        int code = Integer.parseInt(exchange.parse(exchange.trade(mtu, "its MTU"), MTU_FORM, "its MTU")
                .group(1));
        return Math.min(end.chosenPort().mtu(), 128 << code);
    }

    private int tradeInt(int own, String what) {
        return ByteBuffer.wrap(exchange.trade(
                        ByteBuffer.allocate(Integer.BYTES).putInt(own).array(), what))
                .getInt();
    }

    private long tradeLong(long own) {
        return ByteBuffer.wrap(exchange.trade(
                        ByteBuffer.allocate(Long.BYTES).putLong(own).array(), "its report"))
                .getLong();
    }

    private double tradeDouble(double own) {
        return Double.longBitsToDouble(tradeLong(Double.doubleToLongBits(own)));
    }

    /** Trades reports. Only the client's means anything. The peak is sent as 0, as perftest does in a long run. */
    Report trade(Report own) {
        long size = tradeLong(own.size);
        long iterations = tradeLong(own.iterations);
        tradeDouble(0);
        Report theirs =
                new Report(size, iterations, tradeDouble(own.mebibytesPerSecond), tradeDouble(own.millionsPerSecond));
        boolean possible = size > 0
                && size <= end.span()
                && iterations > 0
                && theirs.millionsPerSecond > 1e-12
                && theirs.millionsPerSecond < 1e12;
        if (exchange.isServer && !possible) {
            throw exchange.garbled("its report");
        }
        return theirs;
    }
}
