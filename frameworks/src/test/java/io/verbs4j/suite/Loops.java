package io.verbs4j.suite;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.epoll.EpollEventLoopGroup;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.testsuite.transport.TestsuitePermutation.BootstrapComboFactory;
import io.netty.testsuite.transport.TestsuitePermutation.BootstrapFactory;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.verbs4j.netty.RdmaIoHandler;
import io.verbs4j.netty.RdmaServerSocketChannel;
import io.verbs4j.netty.RdmaSocketChannel;
import java.util.List;
import java.util.concurrent.ThreadFactory;

/** The event loops of this run, of the kind that {@code -Dsuite.loop} names, and bootstraps on them. */
@SuppressWarnings("deprecation") // the groups that both lines of Netty have
final class Loops {
    static final EventLoopGroup BOSS = newGroup(1);
    static final EventLoopGroup WORKERS = newGroup(3);

    private Loops() {}

    /** A class of its own, which Netty 4.1 never loads. */
    private static final class Polling {
        static EventLoopGroup newGroup(int threads, ThreadFactory daemons) {
            return new MultiThreadIoEventLoopGroup(threads, daemons, RdmaIoHandler.newFactory());
        }
    }

    static EventLoopGroup newGroup(int threads) {
        ThreadFactory daemons = new DefaultThreadFactory("suite", true);
        String kind = System.getProperty("suite.loop", "nio");
        return switch (kind) {
            case "nio" -> new NioEventLoopGroup(threads, daemons);
            case "epoll" -> new EpollEventLoopGroup(threads, daemons);
            case "polling" -> Polling.newGroup(threads, daemons);
            default -> throw new IllegalArgumentException("no loop is called " + kind);
        };
    }

    static ServerBootstrap server() {
        return new ServerBootstrap().group(BOSS, WORKERS).channel(RdmaServerSocketChannel.class);
    }

    static Bootstrap client() {
        return new Bootstrap().group(WORKERS).channel(RdmaSocketChannel.class);
    }

    static List<BootstrapFactory<ServerBootstrap>> servers() {
        return List.of(Loops::server);
    }

    static List<BootstrapFactory<Bootstrap>> clients() {
        return List.of(Loops::client);
    }

    static List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> pairs() {
        return List.of(new BootstrapComboFactory<>() {
            @Override
            public ServerBootstrap newServerInstance() {
                return server();
            }

            @Override
            public Bootstrap newClientInstance() {
                return client();
            }
        });
    }
}
