/** RDMA for Java: safe bindings to libibverbs, librdmacm, NetworkDirect and WinVerbs. */
// Some dependencies have no descriptor. Optional ones are not passed on, so that users need not have them; a public
// member that mentions one therefore suppresses "exports".
@SuppressWarnings("requires-automatic")
module io.verbs4j {
    requires com.sun.jna;
    requires java.management;
    requires jffi;
    requires static jdk.jfr;
    requires static org.jspecify;

    // For io.verbs4j.netty.
    requires static io.netty.buffer;
    requires static io.netty.common;
    requires static io.netty.transport;

    exports io.verbs4j;
    exports io.verbs4j.fabric;
    exports io.verbs4j.message;
    exports io.verbs4j.model;
    exports io.verbs4j.netty;
    exports io.verbs4j.testing;
}
