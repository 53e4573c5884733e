package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.com.Slot;

/** The methods that are called, with their vtable slots. Those that crash the real library are not among them. */
enum Method implements Slot {
    FILE(3, "IWVProvider::GetFileHandle"),
    LIST_DEVICES(4, "IWVProvider::QueryDeviceList"),
    TRANSLATE_ADDRESS(6, "IWVProvider::TranslateAddress"),
    OPEN_DEVICE(7, "IWVProvider::OpenDevice"),
    CREATE_ENDPOINT(8, "IWVProvider::CreateConnectEndpoint"),

    QUERY_DEVICE(5, "IWVDevice::Query"),
    QUERY_PORT(6, "IWVDevice::QueryPort"),
    QUERY_GID(7, "IWVDevice::QueryGid"),
    QUERY_PARTITION_KEY(9, "IWVDevice::QueryPkey"),
    CREATE_COMPLETION_QUEUE(11, "IWVDevice::CreateCompletionQueue"),
    CREATE_DOMAIN(12, "IWVDevice::AllocateProtectionDomain"),
    NOTIFY_PORT(13, "IWVDevice::Notify"),

    NOTIFY_COMPLETION(7, "IWVCompletionQueue::Notify"),
    POLL(9, "IWVCompletionQueue::Poll"),

    CREATE_SHARED_QUEUE(5, "IWVProtectionDomain::CreateSharedReceiveQueue"),
    CREATE_CONNECTED_PAIR(6, "IWVProtectionDomain::CreateConnectQueuePair"),
    CREATE_DATAGRAM_PAIR(7, "IWVProtectionDomain::CreateDatagramQueuePair"),
    REGISTER(8, "IWVProtectionDomain::RegisterMemory"),
    DEREGISTER(9, "IWVProtectionDomain::DeregisterMemory"),
    CREATE_ADDRESS_HANDLE(11, "IWVProtectionDomain::CreateAddressHandle"),

    POST_SHARED_RECEIVE(7, "IWVSharedReceiveQueue::PostReceive"),

    QUERY_PAIR(5, "IWVQueuePair::Query"),
    MODIFY_PAIR(6, "IWVQueuePair::Modify"),
    POST_RECEIVE(7, "IWVQueuePair::PostReceive"),
    POST_SEND(8, "IWVQueuePair::PostSend"),
    ATTACH(11, "IWVDatagramQueuePair::AttachMulticast"),
    DETACH(12, "IWVDatagramQueuePair::DetachMulticast"),

    MODIFY_ENDPOINT(5, "IWVEndpoint::Modify"),
    BIND(6, "IWVEndpoint::BindAddress"),
    LISTEN(7, "IWVEndpoint::Listen"),
    REJECT(8, "IWVEndpoint::Reject"),
    GET_REQUEST(9, "IWVConnectEndpoint::GetRequest"),
    CONNECT(10, "IWVConnectEndpoint::Connect"),
    ACCEPT(11, "IWVConnectEndpoint::Accept"),
    DISCONNECT(12, "IWVConnectEndpoint::Disconnect"),
    NOTIFY_DISCONNECT(13, "IWVConnectEndpoint::NotifyDisconnect"),
    QUERY_ENDPOINT(14, "IWVConnectEndpoint::Query");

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
