package io.verbs4j;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** The regions or pooled buffers that one line of the application held at one moment. Thread-safe. */
public final class SiteUsage {
    private static final int NAMES_SHOWN = 3;

    record Holding(Origin origin, String name, long bytes) {}

    final Origin oldest;

    private final String noun;
    private final int count;
    private final long bytes;
    private final List<String> names;

    private SiteUsage(String noun, List<Holding> holdings) {
        this.noun = noun;
        oldest = Collections.min(holdings, Comparator.comparingLong(holding -> holding.origin.nanos)).origin;
        count = holdings.size();
        bytes = holdings.stream().mapToLong(Holding::bytes).sum();
        names = holdings.stream().map(Holding::name).distinct().toList();
    }

    /** Groups by call site, largest first. */
    static List<SiteUsage> of(String noun, Stream<Holding> holdings) {
        return holdings.collect(groupingBy(holding -> holding.origin.site())).values().stream()
                .map(group -> new SiteUsage(noun, group))
                .sorted(Comparator.comparingLong(SiteUsage::bytes).reversed().thenComparing(SiteUsage::site))
                .toList();
    }

    static List<SiteUsage> of(List<PinnedRegion> regions) {
        return of("region", regions.stream().map(PinnedRegion::holding));
    }

    /** Returns the call, as a line of a stack trace shows it. */
    public String site() {
        return oldest.site();
    }

    /** Returns the number of regions or buffers. */
    public int count() {
        return count;
    }

    /** Returns the bytes of their pages, or of their slots. */
    public long bytes() {
        return bytes;
    }

    /** Returns the distinct names of the regions, or the name of the pool. */
    public List<String> names() {
        return names;
    }

    /** Returns the age of the oldest. */
    public Duration age() {
        return oldest.age();
    }

    /** Returns the stack of the oldest, from the call outwards. */
    public List<StackTraceElement> stack() {
        return oldest.stack();
    }

    String amount() {
        String shown =
                names.stream().limit(NAMES_SHOWN).map(name -> '"' + name + '"').collect(joining(", "));
        return bytes + " bytes in " + Reports.count(count, noun) + " (" + shown
                + (names.size() > NAMES_SHOWN ? ", ...)" : ")");
    }

    @Override
    public String toString() {
        return amount() + " at " + site();
    }
}
