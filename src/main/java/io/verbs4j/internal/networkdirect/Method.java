package io.verbs4j.internal.networkdirect;

import io.verbs4j.internal.com.Slot;

/** The methods that are called, with their vtable slots. */
enum Method implements Slot {
    LIST_ADDRESSES(3, "IND2Provider::QueryAddressList"),
    RESOLVE_ADDRESS(4, "IND2Provider::ResolveAddress"),
    OPEN_ADAPTER(5, "IND2Provider::OpenAdapter"),

    CREATE_FILE(3, "IND2Adapter::CreateOverlappedFile"),
    QUERY(4, "IND2Adapter::Query"),
    LIST_OWN_ADDRESSES(5, "IND2Adapter::QueryAddressList"),
    CREATE_COMPLETION_QUEUE(6, "IND2Adapter::CreateCompletionQueue"),
    CREATE_REGION(7, "IND2Adapter::CreateMemoryRegion"),
    CREATE_WINDOW(8, "IND2Adapter::CreateMemoryWindow"),
    CREATE_SHARED_QUEUE(9, "IND2Adapter::CreateSharedReceiveQueue"),
    CREATE_PAIR(10, "IND2Adapter::CreateQueuePair"),
    CREATE_SHARING_PAIR(11, "IND2Adapter::CreateQueuePairWithSrq"),
    CREATE_CONNECTOR(12, "IND2Adapter::CreateConnector"),
    CREATE_LISTENER(13, "IND2Adapter::CreateListener"),

    RESIZE(6, "IND2CompletionQueue::Resize"),
    NOTIFY_COMPLETION(7, "IND2CompletionQueue::Notify"),
    GET_RESULTS(8, "IND2CompletionQueue::GetResults"),

    MODIFY_SHARED_QUEUE(6, "IND2SharedReceiveQueue::Modify"),
    NOTIFY_LIMIT(7, "IND2SharedReceiveQueue::Notify"),
    SHARED_RECEIVE(8, "IND2SharedReceiveQueue::Receive"),

    REGISTER(5, "IND2MemoryRegion::Register"),
    DEREGISTER(6, "IND2MemoryRegion::Deregister"),
    LOCAL_TOKEN(7, "IND2MemoryRegion::GetLocalToken"),
    REMOTE_TOKEN(8, "IND2MemoryRegion::GetRemoteToken"),

    WINDOW_TOKEN(3, "IND2MemoryWindow::GetRemoteToken"),

    FLUSH(3, "IND2QueuePair::Flush"),
    SEND(4, "IND2QueuePair::Send"),
    RECEIVE(5, "IND2QueuePair::Receive"),
    BIND_WINDOW(6, "IND2QueuePair::Bind"),
    INVALIDATE(7, "IND2QueuePair::Invalidate"),
    READ(8, "IND2QueuePair::Read"),
    WRITE(9, "IND2QueuePair::Write"),

    BIND_CONNECTOR(5, "IND2Connector::Bind"),
    CONNECT(6, "IND2Connector::Connect"),
    COMPLETE_CONNECT(7, "IND2Connector::CompleteConnect"),
    ACCEPT(8, "IND2Connector::Accept"),
    REJECT(9, "IND2Connector::Reject"),
    READ_LIMITS(10, "IND2Connector::GetReadLimits"),
    PRIVATE_DATA(11, "IND2Connector::GetPrivateData"),
    LOCAL_ADDRESS(12, "IND2Connector::GetLocalAddress"),
    PEER_ADDRESS(13, "IND2Connector::GetPeerAddress"),
    NOTIFY_DISCONNECT(14, "IND2Connector::NotifyDisconnect"),
    DISCONNECT(15, "IND2Connector::Disconnect"),

    BIND_LISTENER(5, "IND2Listener::Bind"),
    LISTEN(6, "IND2Listener::Listen"),
    LISTENER_ADDRESS(7, "IND2Listener::GetLocalAddress"),
    GET_REQUEST(8, "IND2Listener::GetConnectionRequest");

    private final int slot;
    private final String text;

    Method(int slot, String text) {
        this.slot = slot;
        this.text = text;
    }

    @Override
    public int slot() {
        return slot;
    }

    @Override
    public String toString() {
        return text;
    }
}
