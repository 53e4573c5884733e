/* The method tables of NetworkDirect 2. An interface pointer addresses a pointer to one of them. */
#pragma once

#include "types.h"

#define UNKNOWN_SLOTS                                            \
  HRESULT (*QueryInterface)(void *self, REFIID iid, void **out); \
  ULONG (*AddRef)(void *self);                                   \
  ULONG (*Release)(void *self)

#define OVERLAPPED_SLOTS                           \
  UNKNOWN_SLOTS;                                   \
  HRESULT (*CancelOverlappedRequests)(void *self); \
  HRESULT (*GetOverlappedResult)(void *self, OVERLAPPED *overlapped, BOOL wait)

static const GUID IID_IND2Overlapped = {
    0xABF72719, 0xB016, 0x4A40, {0xA6, 0xF7, 0x62, 0x27, 0x91, 0xA7, 0x04, 0x4C}};
typedef struct {
  OVERLAPPED_SLOTS;
} IND2Overlapped;

static const GUID IID_IND2Provider = {
    0x49EAE6C1, 0x76C4, 0x46D0, {0x80, 0x03, 0x5C, 0x2E, 0xAA, 0x2C, 0x9A, 0x8E}};
typedef struct {
  UNKNOWN_SLOTS;
  HRESULT (*QueryAddressList)(void *self, SOCKET_ADDRESS_LIST *list, ULONG *bytes);
  HRESULT (*ResolveAddress)(void *self, const SOCKADDR *address, ULONG bytes, UINT64 *id);
  HRESULT (*OpenAdapter)(void *self, REFIID iid, UINT64 id, void **out);
} IND2Provider;

static const GUID IID_IND2Adapter = {
    0xD89C798C, 0x4823, 0x4D69, {0x84, 0x6C, 0xDF, 0xDC, 0xCF, 0xF9, 0xE5, 0xF3}};
typedef struct {
  UNKNOWN_SLOTS;
  HRESULT (*CreateOverlappedFile)(void *self, HANDLE *file);
  HRESULT (*Query)(void *self, ND2_ADAPTER_INFO *info, ULONG *bytes);
  HRESULT (*QueryAddressList)(void *self, SOCKET_ADDRESS_LIST *list, ULONG *bytes);
  HRESULT(*CreateCompletionQueue)
  (void *self, REFIID iid, HANDLE file, ULONG depth, USHORT group, KAFFINITY affinity, void **out);
  HRESULT (*CreateMemoryRegion)(void *self, REFIID iid, HANDLE file, void **out);
  HRESULT (*CreateMemoryWindow)(void *self, REFIID iid, void **out);
  HRESULT(*CreateSharedReceiveQueue)
  (void *self, REFIID iid, HANDLE file, ULONG depth, ULONG sges, ULONG threshold, USHORT group,
   KAFFINITY affinity, void **out);
  HRESULT(*CreateQueuePair)
  (void *self, REFIID iid, void *receive_cq, void *initiator_cq, void *context, ULONG receive_depth,
   ULONG initiator_depth, ULONG receive_sges, ULONG initiator_sges, ULONG inline_bytes, void **out);
  HRESULT(*CreateQueuePairWithSrq)
  (void *self, REFIID iid, void *receive_cq, void *initiator_cq, void *shared, void *context,
   ULONG initiator_depth, ULONG initiator_sges, ULONG inline_bytes, void **out);
  HRESULT (*CreateConnector)(void *self, REFIID iid, HANDLE file, void **out);
  HRESULT (*CreateListener)(void *self, REFIID iid, HANDLE file, void **out);
} IND2Adapter;

static const GUID IID_IND2CompletionQueue = {
    0x20CC445E, 0x64A0, 0x4CBB, {0xAA, 0x75, 0xF6, 0xA7, 0x25, 0x1F, 0xDA, 0x9E}};
typedef struct {
  OVERLAPPED_SLOTS;
  HRESULT (*GetNotifyAffinity)(void *self, USHORT *group, KAFFINITY *affinity);
  HRESULT (*Resize)(void *self, ULONG depth);
  HRESULT (*Notify)(void *self, ULONG type, OVERLAPPED *overlapped);
  ULONG (*GetResults)(void *self, ND2_RESULT *results, ULONG count);
} IND2CompletionQueue;

static const GUID IID_IND2SharedReceiveQueue = {
    0xAABD67DC, 0x459A, 0x4DB1, {0x82, 0x6B, 0x56, 0xCF, 0xCC, 0x27, 0x88, 0x83}};
typedef struct {
  OVERLAPPED_SLOTS;
  HRESULT (*GetNotifyAffinity)(void *self, USHORT *group, KAFFINITY *affinity);
  HRESULT (*Modify)(void *self, ULONG depth, ULONG threshold);
  HRESULT (*Notify)(void *self, OVERLAPPED *overlapped);
  HRESULT (*Receive)(void *self, void *context, const ND2_SGE *list, ULONG count);
} IND2SharedReceiveQueue;

static const GUID IID_IND2MemoryRegion = {
    0x55DFEA2F, 0xBC56, 0x4982, {0x8A, 0x45, 0x03, 0x01, 0xBE, 0x46, 0xC4, 0x13}};
typedef struct {
  OVERLAPPED_SLOTS;
  HRESULT(*Register)
  (void *self, const void *buffer, SIZE_T bytes, ULONG flags, OVERLAPPED *overlapped);
  HRESULT (*Deregister)(void *self, OVERLAPPED *overlapped);
  UINT32 (*GetLocalToken)(void *self);
  UINT32 (*GetRemoteToken)(void *self);
} IND2MemoryRegion;

static const GUID IID_IND2MemoryWindow = {
    0x070FE1F5, 0x0AB5, 0x4361, {0x88, 0xDB, 0x97, 0x4B, 0xA7, 0x04, 0xD4, 0xB9}};
typedef struct {
  UNKNOWN_SLOTS;
  UINT32 (*GetRemoteToken)(void *self);
} IND2MemoryWindow;

static const GUID IID_IND2QueuePair = {
    0xEEF2F332, 0xB75D, 0x4063, {0xBC, 0xE3, 0x3A, 0x0B, 0xAD, 0x2D, 0x02, 0xCE}};
typedef struct {
  UNKNOWN_SLOTS;
  HRESULT (*Flush)(void *self);
  HRESULT (*Send)(void *self, void *context, const ND2_SGE *list, ULONG count, ULONG flags);
  HRESULT (*Receive)(void *self, void *context, const ND2_SGE *list, ULONG count);
  HRESULT(*Bind)
  (void *self, void *context, void *region, void *window, const void *buffer, SIZE_T bytes,
   ULONG flags);
  HRESULT (*Invalidate)(void *self, void *context, void *window, ULONG flags);
  HRESULT(*Read)
  (void *self, void *context, const ND2_SGE *list, ULONG count, UINT64 address, UINT32 token,
   ULONG flags);
  HRESULT(*Write)
  (void *self, void *context, const ND2_SGE *list, ULONG count, UINT64 address, UINT32 token,
   ULONG flags);
} IND2QueuePair;

static const GUID IID_IND2Connector = {
    0x7DD615C4, 0x6B4C, 0x4866, {0x95, 0x0C, 0xF3, 0xB1, 0xD2, 0x5A, 0x53, 0x02}};
typedef struct {
  OVERLAPPED_SLOTS;
  HRESULT (*Bind)(void *self, const SOCKADDR *address, ULONG bytes);
  HRESULT(*Connect)
  (void *self, void *qp, const SOCKADDR *address, ULONG bytes, ULONG inbound, ULONG outbound,
   const void *data, ULONG data_bytes, OVERLAPPED *overlapped);
  HRESULT (*CompleteConnect)(void *self, OVERLAPPED *overlapped);
  HRESULT(*Accept)
  (void *self, void *qp, ULONG inbound, ULONG outbound, const void *data, ULONG data_bytes,
   OVERLAPPED *overlapped);
  HRESULT (*Reject)(void *self, const void *data, ULONG data_bytes);
  HRESULT (*GetReadLimits)(void *self, ULONG *inbound, ULONG *outbound);
  HRESULT (*GetPrivateData)(void *self, void *data, ULONG *bytes);
  HRESULT (*GetLocalAddress)(void *self, SOCKADDR *address, ULONG *bytes);
  HRESULT (*GetPeerAddress)(void *self, SOCKADDR *address, ULONG *bytes);
  HRESULT (*NotifyDisconnect)(void *self, OVERLAPPED *overlapped);
  HRESULT (*Disconnect)(void *self, OVERLAPPED *overlapped);
} IND2Connector;

static const GUID IID_IND2Listener = {
    0x65D23D83, 0x3A57, 0x4E02, {0x86, 0xA4, 0x35, 0x01, 0x65, 0xC2, 0xD1, 0x30}};
typedef struct {
  OVERLAPPED_SLOTS;
  HRESULT (*Bind)(void *self, const SOCKADDR *address, ULONG bytes);
  HRESULT (*Listen)(void *self, ULONG backlog);
  HRESULT (*GetLocalAddress)(void *self, SOCKADDR *address, ULONG *bytes);
  HRESULT (*GetConnectionRequest)(void *self, void *connector, OVERLAPPED *overlapped);
} IND2Listener;
