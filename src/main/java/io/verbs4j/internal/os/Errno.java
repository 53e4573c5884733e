package io.verbs4j.internal.os;

import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;

/** The one place where a Linux error number becomes an exception. */
public final class Errno {
    public static final int EPERM = 1;
    public static final int ENOENT = 2;
    public static final int EINTR = 4;
    public static final int EIO = 5;
    public static final int EBADF = 9;
    public static final int EAGAIN = 11;
    public static final int ENOMEM = 12;
    public static final int EACCES = 13;
    public static final int EFAULT = 14;
    public static final int EBUSY = 16;
    public static final int ENODEV = 19;
    public static final int EINVAL = 22;
    public static final int EMFILE = 24;
    public static final int ENOSPC = 28;
    public static final int ENOSYS = 38;
    public static final int ENODATA = 61;
    public static final int EPROTONOSUPPORT = 93;
    public static final int EOPNOTSUPP = 95;
    public static final int EADDRINUSE = 98;
    public static final int EADDRNOTAVAIL = 99;
    public static final int ENETDOWN = 100;
    public static final int ENETUNREACH = 101;
    public static final int ECONNRESET = 104;
    public static final int ETIMEDOUT = 110;
    public static final int ECONNREFUSED = 111;
    public static final int EHOSTUNREACH = 113;

    private record Meaning(String name, Reason reason, String fix) {}

    private Errno() {}

    public static RdmaException failure(String call, String subject, int errno) {
        Meaning meaning = meaning(errno);
        return new RdmaException(meaning.reason, message(call, subject, errno) + meaning.fix);
    }

    /** Names the call, its subject and the cause, without advice. */
    public static String message(String call, String subject, int errno) {
        return call + " failed for " + subject + ": "
                + (errno == 0 ? "it gave no cause" : meaning(errno).name + " (" + Libc.describe(errno) + ")");
    }

    private static Meaning meaning(int errno) {
        String rights = ". Check the permissions of /dev/infiniband; `verbs4j doctor` says more";
        String gone = ". The device has failed or was removed; open it again when it is back";
        String route = ". Check the peer's address, and that this device has a route to it";
        String lacking = ". The device or its driver does not support this";
        return switch (errno) {
            case EPERM -> new Meaning("EPERM", Reason.PERMISSION_DENIED, rights);
            case ENOENT -> new Meaning("ENOENT", Reason.OTHER, ". `verbs4j doctor` checks the host");
            case EIO -> new Meaning("EIO", Reason.DEVICE_REMOVED, gone);
            case EBADF -> new Meaning("EBADF", Reason.INVALID_ARGUMENT, ". The descriptor is not open");
            case ENOMEM ->
                new Meaning(
                        "ENOMEM",
                        Reason.OUT_OF_RESOURCES,
                        ". Ask for less, close unused objects, or raise `ulimit -l`");
            case EACCES -> new Meaning("EACCES", Reason.PERMISSION_DENIED, rights);
            case EFAULT ->
                new Meaning(
                        "EFAULT",
                        Reason.INVALID_ARGUMENT,
                        ". The memory must be mapped, writable for write access, and not a file's");
            case EBUSY -> new Meaning("EBUSY", Reason.BUSY, ". Something still uses it");
            case ENODEV ->
                new Meaning("ENODEV", Reason.NO_DEVICE, ". `verbs4j devices` lists the devices and their addresses");
            case EINVAL ->
                new Meaning("EINVAL", Reason.INVALID_ARGUMENT, ". Compare the arguments with the device's limits");
            case EMFILE -> new Meaning("EMFILE", Reason.OUT_OF_RESOURCES, ". Raise `ulimit -n`");
            case ENOSPC -> new Meaning("ENOSPC", Reason.OUT_OF_RESOURCES, ". Close unused objects");
            case ENOSYS -> new Meaning("ENOSYS", Reason.UNSUPPORTED, lacking);
            case EOPNOTSUPP -> new Meaning("EOPNOTSUPP", Reason.UNSUPPORTED, lacking);
            case EADDRINUSE ->
                new Meaning("EADDRINUSE", Reason.ADDRESS_IN_USE, ". Choose another port, or port 0 for any");
            case EADDRNOTAVAIL ->
                new Meaning("EADDRNOTAVAIL", Reason.UNREACHABLE, ". Use one of this device's own addresses");
            case ENETDOWN -> new Meaning("ENETDOWN", Reason.PORT_DOWN, ". Bring the port up");
            case ENETUNREACH -> new Meaning("ENETUNREACH", Reason.UNREACHABLE, route);
            case ECONNRESET -> new Meaning("ECONNRESET", Reason.REFUSED, ". The peer has given up");
            case ETIMEDOUT -> new Meaning("ETIMEDOUT", Reason.TIMED_OUT, route);
            case ECONNREFUSED -> new Meaning("ECONNREFUSED", Reason.REFUSED, ". Check that the peer is listening");
            case EHOSTUNREACH -> new Meaning("EHOSTUNREACH", Reason.UNREACHABLE, route);
            default -> new Meaning("errno " + errno, Reason.OTHER, "");
        };
    }
}
