package io.verbs4j;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Locale;

/** The wording that refusals, leak reports and the report at exit share. */
final class Reports {
    private static final int HOLDERS_SHOWN = 3;
    private static final int SITES_SHOWN = 20;
    private static final int FRAMES_SHOWN = 6;

    private Reports() {}

    static String count(long number, String noun) {
        return number + " " + noun + (number == 1 ? "" : "s");
    }

    static String since(Origin origin) {
        return String.format(
                Locale.ROOT, "taken %.1f s ago by thread \"%s\"", origin.age().toMillis() / 1e3, origin.thread);
    }

    static String total(List<PinnedRegion> regions) {
        return regions.stream().mapToLong(PinnedRegion::pinnedBytes).sum() + " bytes pinned in "
                + count(regions.size(), "region");
    }

    /** Returns a clause for an error message, or nothing if there is no holder. */
    static String largestHolders(List<SiteUsage> sites) {
        return sites.isEmpty()
                ? ""
                : sites.stream()
                        .limit(HOLDERS_SHOWN)
                        .map(SiteUsage::toString)
                        .collect(joining("; ", ". The largest holders: ", ""));
    }

    /** Returns indented lines, each after a line break. */
    static String sites(List<SiteUsage> sites) {
        StringBuilder text = new StringBuilder();
        for (SiteUsage site : sites.subList(0, Math.min(sites.size(), SITES_SHOWN))) {
            text.append("\n  ").append(site(site));
        }
        if (sites.size() > SITES_SHOWN) {
            text.append("\n  and ").append(count(sites.size() - SITES_SHOWN, "smaller site"));
        }
        return text.toString();
    }

    static String site(SiteUsage site) {
        return site.amount()
                + (site.count() == 1 ? ", " : ", the oldest ")
                + since(site.oldest)
                + site.stack().stream()
                        .limit(FRAMES_SHOWN)
                        .map(frame -> "\n      at " + frame)
                        .collect(joining());
    }

    static String pool(BufferPool pool) {
        return pool + ": " + pool.usage() + sites(pool.sites());
    }
}
