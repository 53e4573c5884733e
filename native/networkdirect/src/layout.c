/* Holds the declarations to the sizes, offsets and slots that Microsoft's headers compile to. */
#include "interfaces.h"
#include <stddef.h>

#define SIZE(type, size) _Static_assert(sizeof(type) == size, #type)
#define AT(type, field, offset) _Static_assert(offsetof(type, field) == offset, #type "." #field)
#define SLOT(type, method, slot) AT(type, method, 8 * slot)

SIZE(ND2_ADAPTER_INFO, 96);
AT(ND2_ADAPTER_INFO, InfoVersion, 0);
AT(ND2_ADAPTER_INFO, VendorId, 4);
AT(ND2_ADAPTER_INFO, DeviceId, 6);
AT(ND2_ADAPTER_INFO, AdapterId, 8);
AT(ND2_ADAPTER_INFO, MaxRegistrationSize, 16);
AT(ND2_ADAPTER_INFO, MaxWindowSize, 24);
AT(ND2_ADAPTER_INFO, MaxInitiatorSge, 32);
AT(ND2_ADAPTER_INFO, MaxReceiveSge, 36);
AT(ND2_ADAPTER_INFO, MaxReadSge, 40);
AT(ND2_ADAPTER_INFO, MaxTransferLength, 44);
AT(ND2_ADAPTER_INFO, MaxInlineDataSize, 48);
AT(ND2_ADAPTER_INFO, MaxInboundReadLimit, 52);
AT(ND2_ADAPTER_INFO, MaxOutboundReadLimit, 56);
AT(ND2_ADAPTER_INFO, MaxReceiveQueueDepth, 60);
AT(ND2_ADAPTER_INFO, MaxInitiatorQueueDepth, 64);
AT(ND2_ADAPTER_INFO, MaxSharedReceiveQueueDepth, 68);
AT(ND2_ADAPTER_INFO, MaxCompletionQueueDepth, 72);
AT(ND2_ADAPTER_INFO, InlineRequestThreshold, 76);
AT(ND2_ADAPTER_INFO, LargeRequestThreshold, 80);
AT(ND2_ADAPTER_INFO, MaxCallerData, 84);
AT(ND2_ADAPTER_INFO, MaxCalleeData, 88);
AT(ND2_ADAPTER_INFO, AdapterFlags, 92);

SIZE(ND2_RESULT, 32);
AT(ND2_RESULT, Status, 0);
AT(ND2_RESULT, BytesTransferred, 4);
AT(ND2_RESULT, QueuePairContext, 8);
AT(ND2_RESULT, RequestContext, 16);
AT(ND2_RESULT, RequestType, 24);

SIZE(ND2_SGE, 16);
AT(ND2_SGE, Buffer, 0);
AT(ND2_SGE, BufferLength, 8);
AT(ND2_SGE, MemoryRegionToken, 12);

SLOT(IND2Overlapped, Release, 2);
SLOT(IND2Overlapped, CancelOverlappedRequests, 3);
SLOT(IND2Overlapped, GetOverlappedResult, 4);

SLOT(IND2Provider, QueryAddressList, 3);
SLOT(IND2Provider, ResolveAddress, 4);
SLOT(IND2Provider, OpenAdapter, 5);

SLOT(IND2Adapter, CreateOverlappedFile, 3);
SLOT(IND2Adapter, Query, 4);
SLOT(IND2Adapter, QueryAddressList, 5);
SLOT(IND2Adapter, CreateCompletionQueue, 6);
SLOT(IND2Adapter, CreateMemoryRegion, 7);
SLOT(IND2Adapter, CreateMemoryWindow, 8);
SLOT(IND2Adapter, CreateSharedReceiveQueue, 9);
SLOT(IND2Adapter, CreateQueuePair, 10);
SLOT(IND2Adapter, CreateQueuePairWithSrq, 11);
SLOT(IND2Adapter, CreateConnector, 12);
SLOT(IND2Adapter, CreateListener, 13);

SLOT(IND2CompletionQueue, GetNotifyAffinity, 5);
SLOT(IND2CompletionQueue, Resize, 6);
SLOT(IND2CompletionQueue, Notify, 7);
SLOT(IND2CompletionQueue, GetResults, 8);

SLOT(IND2SharedReceiveQueue, GetNotifyAffinity, 5);
SLOT(IND2SharedReceiveQueue, Modify, 6);
SLOT(IND2SharedReceiveQueue, Notify, 7);
SLOT(IND2SharedReceiveQueue, Receive, 8);

SLOT(IND2MemoryRegion, Register, 5);
SLOT(IND2MemoryRegion, Deregister, 6);
SLOT(IND2MemoryRegion, GetLocalToken, 7);
SLOT(IND2MemoryRegion, GetRemoteToken, 8);

SLOT(IND2MemoryWindow, GetRemoteToken, 3);

SLOT(IND2QueuePair, Flush, 3);
SLOT(IND2QueuePair, Send, 4);
SLOT(IND2QueuePair, Receive, 5);
SLOT(IND2QueuePair, Bind, 6);
SLOT(IND2QueuePair, Invalidate, 7);
SLOT(IND2QueuePair, Read, 8);
SLOT(IND2QueuePair, Write, 9);

SLOT(IND2Connector, Bind, 5);
SLOT(IND2Connector, Connect, 6);
SLOT(IND2Connector, CompleteConnect, 7);
SLOT(IND2Connector, Accept, 8);
SLOT(IND2Connector, Reject, 9);
SLOT(IND2Connector, GetReadLimits, 10);
SLOT(IND2Connector, GetPrivateData, 11);
SLOT(IND2Connector, GetLocalAddress, 12);
SLOT(IND2Connector, GetPeerAddress, 13);
SLOT(IND2Connector, NotifyDisconnect, 14);
SLOT(IND2Connector, Disconnect, 15);

SLOT(IND2Listener, Bind, 5);
SLOT(IND2Listener, Listen, 6);
SLOT(IND2Listener, GetLocalAddress, 7);
SLOT(IND2Listener, GetConnectionRequest, 8);
