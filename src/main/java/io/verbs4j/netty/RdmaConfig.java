package io.verbs4j.netty;

import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.DefaultChannelConfig;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.internal.transport.Settings;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;

/** The options that both kinds of channel have. Socket options are kept and read back, though most change nothing. */
abstract class RdmaConfig extends DefaultChannelConfig {
    static final int BUFFER_BYTES = 128 << 10;

    /** The names of the system's socket options, also as the native transports define them. */
    private static final Pattern OF_SOCKETS = Pattern.compile("(^|#)(SO|TCP|IP)_");

    private final Map<ChannelOption<?>, Object> values = new ConcurrentHashMap<>();
    private volatile Settings settings = Settings.DEFAULTS;

    RdmaConfig(Channel channel, Map<ChannelOption<?>, Object> defaults) {
        super(channel);
        values.putAll(defaults);
        values.put(RdmaChannelOption.PEER_TIMEOUT, settings.peerTimeout());
        values.put(RdmaChannelOption.MAX_CONNECTIONS, settings.maxConnections());
        values.put(RdmaChannelOption.POOL_BYTES, settings.poolBytes());
    }

    final Settings settings() {
        return settings;
    }

    @Override
    public Map<ChannelOption<?>, Object> getOptions() {
        Map<ChannelOption<?>, Object> all = super.getOptions();
        all.putAll(values);
        return all;
    }

    @Override
    public <T> T getOption(ChannelOption<T> option) {
        return values.containsKey(option) ? value(option) : super.getOption(option);
    }

    @SuppressWarnings("unchecked") // each value was stored under an option of its type
    final <T> T value(ChannelOption<T> option) {
        return (T) Objects.requireNonNull(values.get(option));
    }

    @Override
    public <T> boolean setOption(ChannelOption<T> option, T value) {
        validate(option, value);
        if (option.equals(RdmaChannelOption.DOMAIN)) {
            settings = settings.withDomain((ProtectionDomain) value);
        } else if (option.equals(RdmaChannelOption.PEER_TIMEOUT)) {
            settings = settings.withPeerTimeout((Duration) value);
        } else if (option.equals(RdmaChannelOption.MAX_CONNECTIONS)) {
            settings = settings.withMaxConnections((Integer) value);
        } else if (option.equals(RdmaChannelOption.POOL_BYTES)) {
            settings = settings.withPoolBytes((Long) value);
        } else if (!values.containsKey(option)
                && !OF_SOCKETS.matcher(option.name()).find()) {
            return super.setOption(option, value);
        }
        values.put(option, value);
        return true;
    }
}
