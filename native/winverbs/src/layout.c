/* Holds the declarations to the sizes, offsets and slots of the real library. */
#include "interfaces.h"
#include <stddef.h>

#define SIZE(type, size, align) \
  _Static_assert(sizeof(type) == size && _Alignof(type) == align, #type)
#define AT(type, field, offset) _Static_assert(offsetof(type, field) == offset, #type "." #field)
#define SLOT(type, method, slot) AT(type, method, 8 * slot)

SIZE(WV_GID, 16, 1);
AT(WV_GID, Raw, 0);

SIZE(WV_DEVICE_ATTRIBUTES, 240, 8);
AT(WV_DEVICE_ATTRIBUTES, FwVersion, 0);
AT(WV_DEVICE_ATTRIBUTES, NodeGuid, 8);
AT(WV_DEVICE_ATTRIBUTES, SystemImageGuid, 16);
AT(WV_DEVICE_ATTRIBUTES, VendorId, 24);
AT(WV_DEVICE_ATTRIBUTES, VendorPartId, 28);
AT(WV_DEVICE_ATTRIBUTES, HwVersion, 32);
AT(WV_DEVICE_ATTRIBUTES, CapabilityFlags, 36);
AT(WV_DEVICE_ATTRIBUTES, AtomicCapability, 40);
AT(WV_DEVICE_ATTRIBUTES, PageSizeCapabilityFlags, 44);
AT(WV_DEVICE_ATTRIBUTES, MaxMrSize, 48);
AT(WV_DEVICE_ATTRIBUTES, MaxQp, 56);
AT(WV_DEVICE_ATTRIBUTES, MaxQpWr, 64);
AT(WV_DEVICE_ATTRIBUTES, MaxSge, 72);
AT(WV_DEVICE_ATTRIBUTES, MaxCq, 80);
AT(WV_DEVICE_ATTRIBUTES, MaxCqEntries, 88);
AT(WV_DEVICE_ATTRIBUTES, MaxMr, 96);
AT(WV_DEVICE_ATTRIBUTES, MaxPd, 104);
AT(WV_DEVICE_ATTRIBUTES, MaxQpResponderResources, 112);
AT(WV_DEVICE_ATTRIBUTES, MaxResponderResources, 120);
AT(WV_DEVICE_ATTRIBUTES, MaxQpInitiatorDepth, 128);
AT(WV_DEVICE_ATTRIBUTES, MaxInlineSend, 136);
AT(WV_DEVICE_ATTRIBUTES, MaxMw, 144);
AT(WV_DEVICE_ATTRIBUTES, MaxMulticast, 152);
AT(WV_DEVICE_ATTRIBUTES, MaxQpAttach, 160);
AT(WV_DEVICE_ATTRIBUTES, MaxMulticastQp, 168);
AT(WV_DEVICE_ATTRIBUTES, MaxAh, 176);
AT(WV_DEVICE_ATTRIBUTES, MaxFmr, 184);
AT(WV_DEVICE_ATTRIBUTES, MaxMapPerFmr, 192);
AT(WV_DEVICE_ATTRIBUTES, MaxSrq, 200);
AT(WV_DEVICE_ATTRIBUTES, MaxSrqWr, 208);
AT(WV_DEVICE_ATTRIBUTES, MaxSrqSge, 216);
AT(WV_DEVICE_ATTRIBUTES, MaxPkeys, 224);
AT(WV_DEVICE_ATTRIBUTES, DeviceType, 232);
AT(WV_DEVICE_ATTRIBUTES, LocalAckDelay, 236);
AT(WV_DEVICE_ATTRIBUTES, PhysPortCount, 237);

SIZE(WV_PORT_ATTRIBUTES, 52, 4);
AT(WV_PORT_ATTRIBUTES, PortCabilityFlags, 0);
AT(WV_PORT_ATTRIBUTES, State, 4);
AT(WV_PORT_ATTRIBUTES, MaxMtu, 8);
AT(WV_PORT_ATTRIBUTES, ActiveMtu, 12);
AT(WV_PORT_ATTRIBUTES, GidTableLength, 16);
AT(WV_PORT_ATTRIBUTES, MaxMessageSize, 20);
AT(WV_PORT_ATTRIBUTES, BadPkeyCounter, 24);
AT(WV_PORT_ATTRIBUTES, QkeyViolationCounter, 28);
AT(WV_PORT_ATTRIBUTES, PkeyTableLength, 32);
AT(WV_PORT_ATTRIBUTES, Lid, 34);
AT(WV_PORT_ATTRIBUTES, SmLid, 36);
AT(WV_PORT_ATTRIBUTES, Lmc, 38);
AT(WV_PORT_ATTRIBUTES, MaxVls, 39);
AT(WV_PORT_ATTRIBUTES, SmSl, 40);
AT(WV_PORT_ATTRIBUTES, SubnetTimeout, 41);
AT(WV_PORT_ATTRIBUTES, InitTypeReply, 42);
AT(WV_PORT_ATTRIBUTES, ActiveWidth, 43);
AT(WV_PORT_ATTRIBUTES, ActiveSpeed, 44);
AT(WV_PORT_ATTRIBUTES, PhysicalState, 45);
AT(WV_PORT_ATTRIBUTES, Transport, 46);
AT(WV_PORT_ATTRIBUTES, ExtActiveSpeed, 47);
AT(WV_PORT_ATTRIBUTES, LinkEncoding, 48);

SIZE(WV_DEVICE_ADDRESS, 16, 8);
AT(WV_DEVICE_ADDRESS, DeviceGuid, 0);
AT(WV_DEVICE_ADDRESS, Pkey, 8);
AT(WV_DEVICE_ADDRESS, PortNumber, 10);

SIZE(WV_COMPLETION, 56, 8);
AT(WV_COMPLETION, QpContext, 0);
AT(WV_COMPLETION, WrId, 8);
AT(WV_COMPLETION, Opcode, 16);
AT(WV_COMPLETION, Length, 20);
AT(WV_COMPLETION, VendorCode, 24);
AT(WV_COMPLETION, Status, 32);
AT(WV_COMPLETION, Flags, 36);
AT(WV_COMPLETION, ImmediateData, 40);
AT(WV_COMPLETION, SourceQpn, 44);
AT(WV_COMPLETION, PkeyIndex, 48);
AT(WV_COMPLETION, SLid, 50);
AT(WV_COMPLETION, SL, 52);
AT(WV_COMPLETION, DLidPathBits, 53);

SIZE(WV_MEMORY_KEYS, 8, 4);
AT(WV_MEMORY_KEYS, Lkey, 0);
AT(WV_MEMORY_KEYS, Rkey, 4);

SIZE(WV_SGE, 16, 8);
AT(WV_SGE, pAddress, 0);
AT(WV_SGE, Length, 8);
AT(WV_SGE, Lkey, 12);

SIZE(WV_SEND_DATAGRAM, 48, 8);
AT(WV_SEND_DATAGRAM, WrId, 0);
AT(WV_SEND_DATAGRAM, AhKey, 8);
AT(WV_SEND_DATAGRAM, pSgl, 16);
AT(WV_SEND_DATAGRAM, nSge, 24);
AT(WV_SEND_DATAGRAM, Flags, 32);
AT(WV_SEND_DATAGRAM, ImmediateData, 36);
AT(WV_SEND_DATAGRAM, DestinationQpn, 40);
AT(WV_SEND_DATAGRAM, DestinationQkey, 44);

SIZE(WV_SEND_REQUEST, 72, 8);
AT(WV_SEND_REQUEST, WrId, 0);
AT(WV_SEND_REQUEST, pNext, 8);
AT(WV_SEND_REQUEST, pSgl, 16);
AT(WV_SEND_REQUEST, nSge, 24);
AT(WV_SEND_REQUEST, Opcode, 28);
AT(WV_SEND_REQUEST, Flags, 32);
AT(WV_SEND_REQUEST, ImmediateData, 36);
AT(WV_SEND_REQUEST, Wr.Rdma.RemoteAddress, 40);
AT(WV_SEND_REQUEST, Wr.Rdma.Rkey, 48);
AT(WV_SEND_REQUEST, Wr.CompareExchange.RemoteAddress, 40);
AT(WV_SEND_REQUEST, Wr.CompareExchange.Rkey, 48);
AT(WV_SEND_REQUEST, Wr.CompareExchange.Compare, 56);
AT(WV_SEND_REQUEST, Wr.CompareExchange.Exchange, 64);
AT(WV_SEND_REQUEST, Wr.FetchAdd.RemoteAddress, 40);
AT(WV_SEND_REQUEST, Wr.FetchAdd.Rkey, 48);
AT(WV_SEND_REQUEST, Wr.FetchAdd.Add, 56);
AT(WV_SEND_REQUEST, Wr.FetchAdd.Reserved, 64);
AT(WV_SEND_REQUEST, Wr.Datagram.AhKey, 40);
AT(WV_SEND_REQUEST, Wr.Datagram.DestinationQpn, 48);
AT(WV_SEND_REQUEST, Wr.Datagram.DestinationQkey, 52);

SIZE(WV_NETWORK_ROUTE, 40, 4);
AT(WV_NETWORK_ROUTE, Valid, 0);
AT(WV_NETWORK_ROUTE, Reserved, 1);
AT(WV_NETWORK_ROUTE, HopLimit, 2);
AT(WV_NETWORK_ROUTE, TrafficClass, 3);
AT(WV_NETWORK_ROUTE, FlowLabel, 4);
AT(WV_NETWORK_ROUTE, SGid, 8);
AT(WV_NETWORK_ROUTE, DGid, 24);

SIZE(WV_ADDRESS_VECTOR, 48, 4);
AT(WV_ADDRESS_VECTOR, Route, 0);
AT(WV_ADDRESS_VECTOR, Reserved, 40);
AT(WV_ADDRESS_VECTOR, DLid, 42);
AT(WV_ADDRESS_VECTOR, ServiceLevel, 44);
AT(WV_ADDRESS_VECTOR, SourcePathBits, 45);
AT(WV_ADDRESS_VECTOR, StaticRate, 46);
AT(WV_ADDRESS_VECTOR, PortNumber, 47);

SIZE(WV_QP_CREATE, 96, 8);
AT(WV_QP_CREATE, pSendCq, 0);
AT(WV_QP_CREATE, pReceiveCq, 8);
AT(WV_QP_CREATE, pSharedReceiveQueue, 16);
AT(WV_QP_CREATE, Context, 24);
AT(WV_QP_CREATE, SendDepth, 32);
AT(WV_QP_CREATE, SendSge, 40);
AT(WV_QP_CREATE, ReceiveDepth, 48);
AT(WV_QP_CREATE, ReceiveSge, 56);
AT(WV_QP_CREATE, MaxInlineSend, 64);
AT(WV_QP_CREATE, InitiatorDepth, 72);
AT(WV_QP_CREATE, ResponderResources, 80);
AT(WV_QP_CREATE, QpType, 88);
AT(WV_QP_CREATE, QpFlags, 92);

SIZE(WV_QP_ATTRIBUTES, 248, 8);
AT(WV_QP_ATTRIBUTES, pPd, 0);
AT(WV_QP_ATTRIBUTES, pSendCq, 8);
AT(WV_QP_ATTRIBUTES, pReceiveCq, 16);
AT(WV_QP_ATTRIBUTES, pSharedReceiveQueue, 24);
AT(WV_QP_ATTRIBUTES, SendDepth, 32);
AT(WV_QP_ATTRIBUTES, SendSge, 40);
AT(WV_QP_ATTRIBUTES, ReceiveDepth, 48);
AT(WV_QP_ATTRIBUTES, ReceiveSge, 56);
AT(WV_QP_ATTRIBUTES, MaxInlineSend, 64);
AT(WV_QP_ATTRIBUTES, InitiatorDepth, 72);
AT(WV_QP_ATTRIBUTES, ResponderResources, 80);
AT(WV_QP_ATTRIBUTES, QpType, 88);
AT(WV_QP_ATTRIBUTES, CurrentQpState, 92);
AT(WV_QP_ATTRIBUTES, QpState, 96);
AT(WV_QP_ATTRIBUTES, ApmState, 100);
AT(WV_QP_ATTRIBUTES, Qpn, 104);
AT(WV_QP_ATTRIBUTES, DestinationQpn, 108);
AT(WV_QP_ATTRIBUTES, Qkey, 112);
AT(WV_QP_ATTRIBUTES, SendPsn, 116);
AT(WV_QP_ATTRIBUTES, ReceivePsn, 120);
AT(WV_QP_ATTRIBUTES, QpFlags, 124);
AT(WV_QP_ATTRIBUTES, AccessFlags, 128);
AT(WV_QP_ATTRIBUTES, AddressVector, 132);
AT(WV_QP_ATTRIBUTES, AlternateAddressVector, 180);
AT(WV_QP_ATTRIBUTES, PathMtu, 228);
AT(WV_QP_ATTRIBUTES, AlternatePathMtu, 232);
AT(WV_QP_ATTRIBUTES, PkeyIndex, 236);
AT(WV_QP_ATTRIBUTES, AlternatePkeyIndex, 238);
AT(WV_QP_ATTRIBUTES, LocalAckTimeout, 240);
AT(WV_QP_ATTRIBUTES, AlternateLocalAckTimeout, 241);
AT(WV_QP_ATTRIBUTES, RnrNakTimeout, 242);
AT(WV_QP_ATTRIBUTES, SequenceErrorRetryCount, 243);
AT(WV_QP_ATTRIBUTES, RnrRetryCount, 244);

SIZE(WV_CONNECT_PARAM, 88, 8);
AT(WV_CONNECT_PARAM, DataLength, 0);
AT(WV_CONNECT_PARAM, ResponderResources, 8);
AT(WV_CONNECT_PARAM, InitiatorDepth, 16);
AT(WV_CONNECT_PARAM, RetryCount, 24);
AT(WV_CONNECT_PARAM, RnrRetryCount, 25);
AT(WV_CONNECT_PARAM, Reserved, 26);
AT(WV_CONNECT_PARAM, Data, 28);

SIZE(WV_DATAGRAM_PARAM, 120, 8);
AT(WV_DATAGRAM_PARAM, DataLength, 0);
AT(WV_DATAGRAM_PARAM, AddressVector, 8);
AT(WV_DATAGRAM_PARAM, Qpn, 56);
AT(WV_DATAGRAM_PARAM, Qkey, 60);
AT(WV_DATAGRAM_PARAM, Data, 64);

SIZE(WV_SOCKADDR, 28, 4);
AT(WV_SOCKADDR, Sa, 0);
AT(WV_SOCKADDR, Sin, 0);
AT(WV_SOCKADDR, Sin6, 0);

SIZE(WV_CONNECT_ATTRIBUTES, 160, 8);
AT(WV_CONNECT_ATTRIBUTES, LocalAddress, 0);
AT(WV_CONNECT_ATTRIBUTES, PeerAddress, 28);
AT(WV_CONNECT_ATTRIBUTES, Device, 56);
AT(WV_CONNECT_ATTRIBUTES, Param, 72);

SIZE(WV_DATAGRAM_ATTRIBUTES, 192, 8);
AT(WV_DATAGRAM_ATTRIBUTES, LocalAddress, 0);
AT(WV_DATAGRAM_ATTRIBUTES, PeerAddress, 28);
AT(WV_DATAGRAM_ATTRIBUTES, Device, 56);
AT(WV_DATAGRAM_ATTRIBUTES, Param, 72);

SIZE(OVERLAPPED, 32, 8);
AT(OVERLAPPED, Internal, 0);
AT(OVERLAPPED, InternalHigh, 8);
AT(OVERLAPPED, Offset, 16);
AT(OVERLAPPED, OffsetHigh, 20);
AT(OVERLAPPED, hEvent, 24);

SIZE(SOCKADDR_IN, 16, 4);
AT(SOCKADDR_IN, sin_family, 0);
AT(SOCKADDR_IN, sin_port, 2);
AT(SOCKADDR_IN, sin_addr, 4);
AT(SOCKADDR_IN, sin_zero, 8);

SIZE(SOCKADDR_IN6, 28, 4);
AT(SOCKADDR_IN6, sin6_family, 0);
AT(SOCKADDR_IN6, sin6_port, 2);
AT(SOCKADDR_IN6, sin6_flowinfo, 4);
AT(SOCKADDR_IN6, sin6_addr, 8);
AT(SOCKADDR_IN6, sin6_scope_id, 24);

SIZE(IWVOverlapped, 8 * 5, 8);
SLOT(IWVOverlapped, CancelOverlappedRequests, 3);
SLOT(IWVOverlapped, GetOverlappedResult, 4);

SIZE(IWVProvider, 8 * 10, 8);
SLOT(IWVProvider, GetFileHandle, 3);
SLOT(IWVProvider, QueryDeviceList, 4);
SLOT(IWVProvider, QueryDevice, 5);
SLOT(IWVProvider, TranslateAddress, 6);
SLOT(IWVProvider, OpenDevice, 7);
SLOT(IWVProvider, CreateConnectEndpoint, 8);
SLOT(IWVProvider, CreateDatagramEndpoint, 9);

SIZE(IWVDevice, 8 * 14, 8);
SLOT(IWVDevice, Query, 5);
SLOT(IWVDevice, QueryPort, 6);
SLOT(IWVDevice, QueryGid, 7);
SLOT(IWVDevice, FindGid, 8);
SLOT(IWVDevice, QueryPkey, 9);
SLOT(IWVDevice, FindPkey, 10);
SLOT(IWVDevice, CreateCompletionQueue, 11);
SLOT(IWVDevice, AllocateProtectionDomain, 12);
SLOT(IWVDevice, Notify, 13);

SIZE(IWVCompletionQueue, 8 * 10, 8);
SLOT(IWVCompletionQueue, Resize, 5);
SLOT(IWVCompletionQueue, Peek, 6);
SLOT(IWVCompletionQueue, Notify, 7);
SLOT(IWVCompletionQueue, BatchNotify, 8);
SLOT(IWVCompletionQueue, Poll, 9);

SIZE(IWVMemoryWindow, 8 * 3, 8);

SIZE(IWVAddressHandle, 8 * 3, 8);

SIZE(IWVSharedReceiveQueue, 8 * 9, 8);
SLOT(IWVSharedReceiveQueue, Query, 5);
SLOT(IWVSharedReceiveQueue, Modify, 6);
SLOT(IWVSharedReceiveQueue, PostReceive, 7);
SLOT(IWVSharedReceiveQueue, Notify, 8);

SIZE(IWVQueuePair, 8 * 9, 8);
SLOT(IWVQueuePair, Query, 5);
SLOT(IWVQueuePair, Modify, 6);
SLOT(IWVQueuePair, PostReceive, 7);
SLOT(IWVQueuePair, PostSend, 8);

SIZE(IWVConnectQueuePair, 8 * 15, 8);
SLOT(IWVConnectQueuePair, Send, 9);
SLOT(IWVConnectQueuePair, Read, 10);
SLOT(IWVConnectQueuePair, Write, 11);
SLOT(IWVConnectQueuePair, CompareExchange, 12);
SLOT(IWVConnectQueuePair, FetchAdd, 13);
SLOT(IWVConnectQueuePair, BindMemoryWindow, 14);

SIZE(IWVDatagramQueuePair, 8 * 13, 8);
SLOT(IWVDatagramQueuePair, Send, 9);
SLOT(IWVDatagramQueuePair, SendMessage, 10);
SLOT(IWVDatagramQueuePair, AttachMulticast, 11);
SLOT(IWVDatagramQueuePair, DetachMulticast, 12);

SIZE(IWVProtectionDomain, 8 * 12, 8);
SLOT(IWVProtectionDomain, CreateSharedReceiveQueue, 5);
SLOT(IWVProtectionDomain, CreateConnectQueuePair, 6);
SLOT(IWVProtectionDomain, CreateDatagramQueuePair, 7);
SLOT(IWVProtectionDomain, RegisterMemory, 8);
SLOT(IWVProtectionDomain, DeregisterMemory, 9);
SLOT(IWVProtectionDomain, AllocateMemoryWindow, 10);
SLOT(IWVProtectionDomain, CreateAddressHandle, 11);

SIZE(IWVEndpoint, 8 * 9, 8);
SLOT(IWVEndpoint, Modify, 5);
SLOT(IWVEndpoint, BindAddress, 6);
SLOT(IWVEndpoint, Listen, 7);
SLOT(IWVEndpoint, Reject, 8);

SIZE(IWVConnectEndpoint, 8 * 15, 8);
SLOT(IWVConnectEndpoint, GetRequest, 9);
SLOT(IWVConnectEndpoint, Connect, 10);
SLOT(IWVConnectEndpoint, Accept, 11);
SLOT(IWVConnectEndpoint, Disconnect, 12);
SLOT(IWVConnectEndpoint, NotifyDisconnect, 13);
SLOT(IWVConnectEndpoint, Query, 14);

SIZE(IWVDatagramEndpoint, 8 * 15, 8);
SLOT(IWVDatagramEndpoint, GetRequest, 9);
SLOT(IWVDatagramEndpoint, Lookup, 10);
SLOT(IWVDatagramEndpoint, Accept, 11);
SLOT(IWVDatagramEndpoint, JoinMulticast, 12);
SLOT(IWVDatagramEndpoint, LeaveMulticast, 13);
SLOT(IWVDatagramEndpoint, Query, 14);

SIZE(IBAT_PATH_INPUT, 60, 4);
AT(IBAT_PATH_INPUT, Local, 4);
AT(IBAT_PATH_INPUT, Remote, 32);
SIZE(IBAT_PATH, 64, 8);
