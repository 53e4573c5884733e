package io.verbs4j.internal.spi;

import io.verbs4j.model.QueuePairType;
import java.util.Map;
import java.util.Set;

/**
 * What a device's provider promises, beyond the capabilities and limits that users see. The core reads this, and never
 * tests a provider's name.
 *
 * @param completesInOrder whether a send queue's completion also proves the reads and atomics before it
 * @param readTargetNeedsRemoteWrite whether the local buffer of a read must be registered with {@code REMOTE_WRITE}
 * @param queriesQueuePairs whether {@link NativeQueuePair#state} works
 * @param reportsLastSharedReceive whether a failed queue pair that takes from a shared receive queue raises {@code
 *     IBV_EVENT_QP_LAST_WQE_REACHED} once it has completed the last receive that it took
 * @param emptyReadNeedsSegment whether a read of no bytes must still name a local buffer; iWARP drivers read the first
 *     segment of a request even if it has none
 * @param onDemand what each type of queue pair can do with an on-demand region
 */
public record ProviderTraits(
        boolean completesInOrder,
        boolean readTargetNeedsRemoteWrite,
        boolean queriesQueuePairs,
        boolean reportsLastSharedReceive,
        boolean emptyReadNeedsSegment,
        Map<QueuePairType, Set<OnDemandUse>> onDemand) {

    public boolean pagesOnDemand(QueuePairType type, OnDemandUse use) {
        return onDemand.getOrDefault(type, Set.of()).contains(use);
    }
}
