package io.verbs4j;

import io.verbs4j.internal.ledger.Ledger;
import io.verbs4j.model.PinnedRegion;
import io.verbs4j.model.SiteUsage;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.stream.Stream;
import javax.management.InstanceAlreadyExistsException;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.ObjectName;

/** The ledger as an MXBean. */
final class LedgerBean implements PinnedMemoryMXBean {
    private static final int MOST_LISTED = 32;

    private LedgerBean() {}

    /** Registers the ledger and the counters, and returns what unregisters them. */
    static AutoCloseable publish() throws JMException {
        AutoCloseable counters = publish(new CountersBean(), "io.verbs4j:type=Counters");
        AutoCloseable ledger = publish(new LedgerBean(), "io.verbs4j:type=PinnedMemory");
        return () -> {
            try (counters) {
                ledger.close();
            }
        };
    }

    /** Each class loader's copy of the library has its own ledger, and the later ones take a numbered name. */
    private static AutoCloseable publish(Object bean, String first) throws JMException {
        MBeanServer server = ManagementFactory.getPlatformMBeanServer();
        for (int copy = 1; ; copy++) {
            ObjectName name = new ObjectName(copy == 1 ? first : first + ",copy=" + copy);
            try {
                server.registerMBean(bean, name);
                return () -> server.unregisterMBean(name);
            } catch (InstanceAlreadyExistsException taken) {
                // Try the next number.
            }
        }
    }

    @Override
    public long getPinnedBytes() {
        return PinnedMemory.pinnedBytes();
    }

    @Override
    public long getPeakPinnedBytes() {
        return PinnedMemory.peakPinnedBytes();
    }

    @Override
    public long getBudgetBytes() {
        return PinnedMemory.budget().orElse(-1);
    }

    @Override
    public int getRegionCount() {
        return Ledger.regionCount();
    }

    @Override
    public List<String> getSites() {
        return PinnedMemory.sites().stream().map(SiteUsage::toString).toList();
    }

    @Override
    public List<String> listRegions() {
        return PinnedMemory.regions().stream().map(PinnedRegion::toString).toList();
    }

    @Override
    public String report() {
        return PinnedMemory.report();
    }

    @Override
    public long getPoolPinnedBytes() {
        return BufferPool.allOpen().stream().mapToLong(BufferPool::pinnedBytes).sum();
    }

    @Override
    public long getPoolLentBytes() {
        return BufferPool.allOpen().stream().mapToLong(BufferPool::lentBytes).sum();
    }

    @Override
    public long getPoolLentBuffers() {
        return BufferPool.allOpen().stream().mapToLong(BufferPool::lentBuffers).sum();
    }

    @Override
    public boolean isRecordingSites() {
        return BufferPool.allRecordSites;
    }

    @Override
    public void setRecordingSites(boolean on) {
        BufferPool.allRecordSites = on;
    }

    @Override
    public List<Holder> listHolders() {
        return Stream.concat(
                        holders(PinnedMemory.sites(), false),
                        BufferPool.allOpen().stream().flatMap(pool -> holders(pool.sites(), true)))
                .toList();
    }

    private static Stream<Holder> holders(List<SiteUsage> sites, boolean pooled) {
        return sites.stream()
                .map(site -> new Holder(
                        site.site(),
                        pooled,
                        site.count(),
                        site.bytes(),
                        site.age().toMillis(),
                        site.names().stream().limit(MOST_LISTED).toList(),
                        texts(site.stack()),
                        texts(site.callers())));
    }

    private static List<String> texts(List<?> items) {
        return items.stream().limit(MOST_LISTED).map(Object::toString).toList();
    }
}
