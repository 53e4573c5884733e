package io.verbs4j.internal.ibverbs;

import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The kernel drivers with habits that no query reveals, known by the vendor number that they state. */
enum Driver {
    SOFT_ROCE(0xffffff),
    SOFT_IWARP(0x626d74),
    MELLANOX(0x02c9, 0x15b3),
    BROADCOM(0x14e4),
    HUAWEI(0x19e5),
    CHELSIO(0x1425),
    ALIBABA(0x1ded),
    /** mana, which states no vendor in older kernels. */
    MICROSOFT(0x1414, 0),
    OTHER();

    @SuppressWarnings("ImmutableEnumChecker") // never changed
    private final int[] vendors;

    Driver(int... vendors) {
        this.vendors = vendors;
    }

    static Driver of(int vendor) {
        return Stream.of(values())
                .filter(driver -> IntStream.of(driver.vendors).anyMatch(known -> known == vendor))
                .findFirst()
                .orElse(OTHER);
    }

    /** Whether it raises {@code IBV_EVENT_QP_LAST_WQE_REACHED}. Soft-RoCE does only in recent kernels. */
    boolean reportsLastSharedReceive() {
        return this == MELLANOX || this == BROADCOM || this == HUAWEI;
    }

    /** Whether it takes a path's service level, and then drops it. */
    boolean ignoresServiceLevel() {
        return this == SOFT_ROCE;
    }

    /** Whether it grants any inline size, and then ignores {@code IBV_SEND_INLINE}. */
    boolean ignoresInline() {
        return this == MICROSOFT;
    }

    /** Whether a queue that is armed for solicited messages gets no event for them. */
    boolean ignoresSolicited() {
        return this == SOFT_IWARP;
    }

    /** Whether its provider gets small messages inside their completions, and copies them to their buffers with the CPU. */
    boolean copiesSmallMessages() {
        return this == HUAWEI || (this == MELLANOX && !"0".equals(System.getenv("MLX5_SCATTER_TO_CQE")));
    }

    /** Whether an iWARP rejection is ECONNRESET. Other drivers give ECONNREFUSED, and ECONNRESET for no listener. */
    boolean rejectsWithReset() {
        return this == SOFT_IWARP || this == ALIBABA;
    }

    /** Whether an iWARP accept serves as many reads as the client asks for, whatever it is told. */
    boolean raisesResponderDepth() {
        return this == SOFT_IWARP;
    }

    /** Returns how many reads an iWARP client may have under way, from the depths in its ESTABLISHED event. */
    int initiatorDepth(CmEventChannel.Event established) {
        return switch (this) {
            case CHELSIO -> established.initiatorDepth();
            case ALIBABA -> Integer.MAX_VALUE; // its event has no depths
            default -> established.responderDepth(); // siw and irdma swap the two
        };
    }
}
