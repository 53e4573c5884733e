package io.verbs4j.cli.common;

import java.util.Objects;
import picocli.CommandLine.IVersionProvider;

/** The release, as the jar's manifest states it. */
public final class Version implements IVersionProvider {
    public static String number() {
        return Objects.requireNonNullElse(Version.class.getPackage().getImplementationVersion(), "(unpackaged)");
    }

    @Override
    public String[] getVersion() {
        return new String[] {"verbs4j " + number()};
    }
}
