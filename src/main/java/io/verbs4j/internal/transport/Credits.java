package io.verbs4j.internal.transport;

import java.net.ProtocolException;

/**
 * The flow control of one end, and the check of each header that arrives. A credit is one posted receive.
 *
 * <p>Data credits come back as the application reads. Control credits come back at once, so grants and heartbeats pass a
 * reader that has stopped. The last control credit is spent only on a frame that returns one, so the two ends are never both
 * without. It takes two control frames to call for an answer, so an exchange of them dies out.
 */
final class Credits {
    static final int WINDOW = 8;
    static final int CONTROL = 4;
    static final int RECEIVES = WINDOW + CONTROL;

    private static final int MASK = 63;

    /** The size classes of the peer's receives, in the order in which frames will fill them. */
    private final byte[] classes = new byte[MASK + 1];

    private int next;
    private int data;
    private int control;
    private int peerWindow;
    private int peerLargestClass;

    /** What the peer may still send. */
    private int peerData = WINDOW;

    private int peerControl = CONTROL;

    /** Receives that are done with, and not yet posted again. */
    private int freeData;

    private int freeControl;

    /** Receives that are posted, and not yet granted. They are all granted as the smallest of them. */
    private int postedData;

    private int postedControl;
    private int postedClass;

    /** Set by each arriving frame that is more than a heartbeat, and cleared at each tick. */
    boolean hasNews;

    int peerWantedClass;
    boolean peerEnded;
    boolean peerClosed;

    void start(Hello peer) {
        peerWindow = peer.window();
        peerLargestClass = peer.largestClass();
        data = peerWindow;
        control = CONTROL;
    }

    int peerReceives() {
        return peerWindow + CONTROL;
    }

    int peerLargestClass() {
        return peerLargestClass;
    }

    boolean maySendData() {
        return data > 0;
    }

    boolean maySendControl() {
        return control > 1 || (control == 1 && postedControl > 0);
    }

    /** Returns the size of the receive that the next frame will fill. */
    int nextSize() {
        return Frame.size(classes[next & MASK]);
    }

    /** Spends a credit, and returns the frame's header, which grants all that has been posted. */
    long spend(int flags, int wantedClass) {
        if ((flags & Frame.DATA) != 0) {
            data--;
        } else {
            control--;
        }
        next++;
        long header = Frame.header(flags, postedData, postedControl, postedClass, wantedClass);
        peerData += postedData;
        peerControl += postedControl;
        postedData = 0;
        postedControl = 0;
        postedClass = 0;
        return header;
    }

    /** Takes the header of a frame that has arrived. The caller frees a frame that has a payload, once that is read. */
    void arrived(long header, int payload) throws ProtocolException {
        int flags = Frame.flags(header);
        boolean isData = (flags & Frame.DATA) != 0;
        require(!Frame.hasUnknownBits(header), "a frame with unknown flags");
        require((isData ? peerData : peerControl) > 0, "a frame for which it had no credit");
        require(isData || payload == 0, "a control frame with a payload");
        require(!peerEnded || payload == 0, "data after the end of its stream");
        require(Frame.wantedClass(header) <= Frame.LARGEST_CLASS, "a request for receives above the size limit");
        takeGrant(Frame.dataGrant(header), Frame.controlGrant(header), Frame.grantClass(header));
        if (isData) {
            peerData--;
            freeData += payload == 0 ? 1 : 0;
        } else {
            peerControl--;
            freeControl++;
        }
        hasNews |= (flags | Frame.dataGrant(header)) != 0 || Frame.wantedClass(header) != peerWantedClass;
        peerWantedClass = Frame.wantedClass(header);
        peerEnded |= (flags & (Frame.END | Frame.CLOSE)) != 0;
        peerClosed |= (flags & Frame.CLOSE) != 0;
    }

    private void takeGrant(int moreData, int moreControl, int sizeClass) throws ProtocolException {
        require(data + moreData <= peerWindow && control + moreControl <= CONTROL, "more credits than its window");
        require(sizeClass <= peerLargestClass, "credits above its own size limit");
        for (int at = 0; at < moreData + moreControl; at++) {
            classes[(next + data + control + at) & MASK] = (byte) sizeClass;
        }
        data += moreData;
        control += moreControl;
    }

    private static void require(boolean holds, String offence) throws ProtocolException {
        if (!holds) {
            throw new ProtocolException("the peer sent " + offence);
        }
    }

    void freeData() {
        freeData++;
    }

    int free() {
        return freeData + freeControl;
    }

    /** Notes that every free receive has been posted again. */
    void posted(int sizeClass) {
        postedClass = postedData + postedControl == 0 ? sizeClass : Math.min(postedClass, sizeClass);
        postedData += freeData;
        postedControl += freeControl;
        freeData = 0;
        freeControl = 0;
    }

    /** Says whether so much is owed that it is worth a frame of its own. */
    boolean isGrantDue() {
        return freeData + postedData >= WINDOW / 2 || freeControl + postedControl >= CONTROL / 2;
    }
}
