package io.verbs4j;

import io.verbs4j.internal.ledger.Ledger;
import io.verbs4j.model.PinnedRegion;
import io.verbs4j.model.SiteUsage;
import java.lang.management.ManagementFactory;
import java.util.List;
import javax.management.InstanceAlreadyExistsException;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.ObjectName;

/** The ledger as an MXBean. */
final class LedgerBean implements PinnedMemoryMXBean {
    private static final String NAME = "io.verbs4j:type=PinnedMemory";

    private LedgerBean() {}

    /** Each class loader's copy of the library has its own ledger, and the later ones take a numbered name. */
    static AutoCloseable publish() throws JMException {
        MBeanServer server = ManagementFactory.getPlatformMBeanServer();
        for (int copy = 1; ; copy++) {
            ObjectName name = new ObjectName(copy == 1 ? NAME : NAME + ",copy=" + copy);
            try {
                server.registerMBean(new LedgerBean(), name);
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
}
