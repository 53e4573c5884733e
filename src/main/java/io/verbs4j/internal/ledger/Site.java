package io.verbs4j.internal.ledger;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import io.verbs4j.model.SiteUsage;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** Regions or pooled buffers whose stacks are the same from the application's call out to one frame. */
public final class Site implements SiteUsage {
    private static final int NAMES_SHOWN = 3;

    /** One region or pooled buffer. */
    public record Holding(Origin origin, String name, long bytes) {}

    final Origin oldest;

    /** The frame that {@link #site} names. */
    final int depth;

    private final String noun;
    private final List<Holding> holdings;
    private final long bytes;

    private Site(String noun, List<Holding> holdings, int depth) {
        this.noun = noun;
        this.holdings = holdings;
        this.depth = depth;
        oldest = Collections.min(holdings, Comparator.comparingLong(holding -> holding.origin.nanos)).origin;
        bytes = holdings.stream().mapToLong(Holding::bytes).sum();
    }

    /** Groups regions by call site, largest first. */
    public static List<Site> of(List<Pin> pins) {
        return group("region", pins.stream().map(pin -> new Holding(pin.origin, pin.name(), pin.pinnedBytes())), 0);
    }

    /** Groups pooled buffers by call site, largest first. */
    public static List<Site> ofBuffers(Stream<Holding> holdings) {
        return group("buffer", holdings, 0);
    }

    private static List<Site> group(String noun, Stream<Holding> holdings, int depth) {
        return holdings.collect(groupingBy(holding -> holding.origin.frame(depth))).values().stream()
                .map(group -> new Site(noun, group, depth))
                .sorted(Comparator.comparingLong(Site::bytes).reversed().thenComparing(Site::site))
                .toList();
    }

    /** See {@link #callers}. */
    List<Site> split() {
        List<StackTraceElement> reference = oldest.stack();
        int first = Integer.MAX_VALUE;
        for (Holding holding : holdings) {
            List<StackTraceElement> stack = holding.origin.stack();
            int same = depth;
            while (same < Math.min(stack.size(), reference.size())
                    && stack.get(same).equals(reference.get(same))) {
                same++;
            }
            if (same < Math.max(stack.size(), reference.size())) {
                first = Math.min(first, same);
            }
        }
        List<Site> parts = first == Integer.MAX_VALUE ? List.of() : group(noun, holdings.stream(), first);
        return parts.size() > 1 ? parts : List.of();
    }

    @Override
    public List<SiteUsage> callers() {
        return List.copyOf(split());
    }

    @Override
    public String site() {
        return oldest.frame(depth);
    }

    @Override
    public int count() {
        return holdings.size();
    }

    @Override
    public long bytes() {
        return bytes;
    }

    @Override
    public List<String> names() {
        return holdings.stream().map(Holding::name).distinct().toList();
    }

    @Override
    public Duration age() {
        return oldest.age();
    }

    @Override
    public List<StackTraceElement> stack() {
        return oldest.stack();
    }

    String amount() {
        List<String> names = names();
        String shown =
                names.stream().limit(NAMES_SHOWN).map(name -> '"' + name + '"').collect(joining(", "));
        return bytes + " bytes in " + Reports.count(count(), noun) + " (" + shown
                + (names.size() > NAMES_SHOWN ? ", ...)" : ")");
    }

    @Override
    public String toString() {
        List<Site> callers = split();
        return amount() + " at " + site()
                + (callers.isEmpty()
                        ? ""
                        : ", " + callers.get(0).count() + " of them from "
                                + callers.get(0).site());
    }
}
