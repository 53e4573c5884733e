package io.verbs4j.internal.networkdirect;

import io.verbs4j.internal.com.Com;
import java.util.UUID;

/** The identifiers by which an interface is asked for. */
enum InterfaceId {
    PROVIDER("49EAE6C1-76C4-46D0-8003-5C2EAA2C9A8E"),
    ADAPTER("D89C798C-4823-4D69-846C-DFDCCFF9E5F3"),
    COMPLETION_QUEUE("20CC445E-64A0-4CBB-AA75-F6A7251FDA9E"),
    SHARED_QUEUE("AABD67DC-459A-4DB1-826B-56CFCC278883"),
    REGION("55DFEA2F-BC56-4982-8A45-0301BE46C413"),
    WINDOW("070FE1F5-0AB5-4361-88DB-974BA704D4B9"),
    QUEUE_PAIR("EEF2F332-B75D-4063-BCE3-3A0BAD2D02CE"),
    CONNECTOR("7DD615C4-6B4C-4866-950C-F3B1D25A5302"),
    LISTENER("65D23D83-3A57-4E02-86A4-350165C2D130");

    private final UUID id;

    InterfaceId(String text) {
        id = UUID.fromString(text);
    }

    /** In memory, the first three groups are little-endian. */
    byte[] bytes() {
        long first = id.getMostSignificantBits();
        return Com.struct(16)
                .putInt((int) (first >>> 32))
                .putShort((short) (first >>> 16))
                .putShort((short) first)
                .putLong(Long.reverseBytes(id.getLeastSignificantBits()))
                .array();
    }
}
