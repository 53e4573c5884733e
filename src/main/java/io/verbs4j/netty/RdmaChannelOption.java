package io.verbs4j.netty;

import io.netty.channel.ChannelOption;
import io.verbs4j.ProtectionDomain;
import java.time.Duration;

/** The options of the RDMA channels. Those of a server channel also apply to its children. Set them before a bind or connect. */
@SuppressWarnings("exports") // see module-info
public final class RdmaChannelOption {
    /** The domain to use, and so its device. By default the address picks the device. */
    public static final ChannelOption<ProtectionDomain> DOMAIN =
            ChannelOption.valueOf(RdmaChannelOption.class, "DOMAIN");

    /** The silence after which a peer counts as dead; 45 seconds by default. */
    public static final ChannelOption<Duration> PEER_TIMEOUT =
            ChannelOption.valueOf(RdmaChannelOption.class, "PEER_TIMEOUT");

    /** The most connections of a server; 4,096 by default. */
    public static final ChannelOption<Integer> MAX_CONNECTIONS =
            ChannelOption.valueOf(RdmaChannelOption.class, "MAX_CONNECTIONS");

    /** The most bytes that busy connections pin between them, beyond their own 72 KiB; 512 MiB by default. */
    public static final ChannelOption<Long> POOL_BYTES = ChannelOption.valueOf(RdmaChannelOption.class, "POOL_BYTES");

    private RdmaChannelOption() {}
}
