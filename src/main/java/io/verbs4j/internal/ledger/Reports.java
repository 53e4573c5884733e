package io.verbs4j.internal.ledger;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Locale;

/** The wording that refusals, leak reports and the report at exit share. */
public final class Reports {
    private static final int HOLDERS_SHOWN = 3;
    private static final int SITES_SHOWN = 20;
    private static final int CALLERS_SHOWN = 4;
    private static final int SPLITS_SHOWN = 3;
    private static final int FRAMES_SHOWN = 6;

    private Reports() {}

    public static String count(long number, String noun) {
        return number + " " + noun + (number == 1 ? "" : "s");
    }

    static String since(Origin origin) {
        return String.format(
                Locale.ROOT, "taken %.1f s ago by thread \"%s\"", origin.age().toMillis() / 1e3, origin.thread);
    }

    public static String total(List<Pin> pins) {
        return pins.stream().mapToLong(Pin::pinnedBytes).sum() + " bytes pinned in " + count(pins.size(), "region");
    }

    /** Lists the regions that pin nothing after a line break, or returns nothing if there is none. */
    public static String unpinned(List<Pin> pins) {
        if (pins.isEmpty()) {
            return "";
        }
        return "\nNot pinned: " + count(pins.size(), "region")
                + pins.stream().limit(SITES_SHOWN).map(pin -> "\n  " + pin).collect(joining())
                + (pins.size() > SITES_SHOWN ? "\n  and " + (pins.size() - SITES_SHOWN) + " more" : "");
    }

    /** Returns a clause for an error message, or nothing if there is no holder. */
    public static String largestHolders(List<Site> sites) {
        return sites.isEmpty()
                ? ""
                : sites.stream()
                        .limit(HOLDERS_SHOWN)
                        .map(Site::toString)
                        .collect(joining("; ", ". The largest holders: ", ""));
    }

    /** Returns indented lines, each after a line break. */
    public static String sites(List<Site> sites) {
        StringBuilder text = new StringBuilder();
        for (Site site : sites.subList(0, Math.min(sites.size(), SITES_SHOWN))) {
            text.append("\n  ").append(site(site));
        }
        if (sites.size() > SITES_SHOWN) {
            text.append("\n  and ").append(count(sites.size() - SITES_SHOWN, "smaller site"));
        }
        return text.toString();
    }

    /** Describes a site with its stack. Where the stacks differ, each caller follows with its own share. */
    public static String site(Site site) {
        return site(site, "\n      ", SPLITS_SHOWN);
    }

    private static String site(Site site, String lineBreak, int splits) {
        List<Site> callers = splits == 0 ? List.of() : site.split();
        int shared = callers.isEmpty() ? site.stack().size() : callers.get(0).depth;
        StringBuilder text = new StringBuilder(site.amount())
                .append(site.count() == 1 ? ", " : ", the oldest ")
                .append(since(site.oldest));
        for (int depth = site.depth; depth < Math.min(shared, site.depth + FRAMES_SHOWN); depth++) {
            text.append(lineBreak).append("at ").append(site.oldest.frame(depth));
        }
        for (Site caller : callers.subList(0, Math.min(callers.size(), CALLERS_SHOWN))) {
            text.append(lineBreak).append("of which ").append(site(caller, lineBreak + "    ", splits - 1));
        }
        if (callers.size() > CALLERS_SHOWN) {
            text.append(lineBreak).append("and ").append(count(callers.size() - CALLERS_SHOWN, "smaller caller"));
        }
        return text.toString();
    }
}
