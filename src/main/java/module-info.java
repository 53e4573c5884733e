/** RDMA for Java: safe bindings to libibverbs, librdmacm and WinVerbs. */
// JNA and jffi have no descriptors, and JSpecify is not passed on, so that users need not have it.
@SuppressWarnings({"requires-automatic", "exports"})
module io.verbs4j {
    requires com.sun.jna;
    requires jffi;
    requires static org.jspecify;

    exports io.verbs4j;
    exports io.verbs4j.model;
    exports io.verbs4j.testing;
}
