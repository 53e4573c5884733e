/* The method tables of WinVerbs. An interface pointer addresses a pointer to one of them. */
#pragma once

#include "types.h"

/* windows.h claims this method's name for a macro. */
#undef SendMessage

#define UNKNOWN_SLOTS                                                \
  HRESULT (*QueryInterface)(void *self, REFIID riid, void **object); \
  ULONG (*AddRef)(void *self);                                       \
  ULONG (*Release)(void *self)

#define OVERLAPPED_SLOTS                           \
  UNKNOWN_SLOTS;                                   \
  HRESULT (*CancelOverlappedRequests)(void *self); \
  HRESULT(*GetOverlappedResult)                    \
  (void *self, OVERLAPPED *pOverlapped, DWORD *pNumberOfBytesTransferred, BOOL bWait)

static const GUID IID_IWVOverlapped = {
    0x64687592, 0xAA67, 0x4B55, {0xBC, 0x4B, 0xE1, 0x89, 0xBD, 0xD2, 0xFC, 0x4F}};
typedef struct {
  OVERLAPPED_SLOTS;
} IWVOverlapped;

static const GUID IID_IWVProvider = {
    0x75AD0EDA, 0x23C9, 0x4687, {0x8F, 0xFF, 0xD1, 0xB3, 0x4E, 0x1E, 0xF5, 0xBE}};
typedef struct {
  UNKNOWN_SLOTS;
  HANDLE (*GetFileHandle)(void *self);
  HRESULT (*QueryDeviceList)(void *self, NET64 *pGuidList, SIZE_T *pBufferSize);
  HRESULT (*QueryDevice)(void *self, NET64 Guid, WV_DEVICE_ATTRIBUTES *pAttributes);
  HRESULT (*TranslateAddress)(void *self, SOCKADDR *pAddress, WV_DEVICE_ADDRESS *pDeviceAddress);
  HRESULT (*OpenDevice)(void *self, NET64 Guid, void **ppDevice);
  HRESULT (*CreateConnectEndpoint)(void *self, void **ppConnectEndpoint);
  HRESULT (*CreateDatagramEndpoint)(void *self, void **ppDatagramEndpoint);
} IWVProvider;

static const GUID IID_IWVDevice = {
    0x244AF78C, 0xB1AC, 0x40E4, {0x98, 0x96, 0x27, 0x1D, 0x58, 0xD5, 0x91, 0xB8}};
typedef struct {
  OVERLAPPED_SLOTS;
  HRESULT (*Query)(void *self, WV_DEVICE_ATTRIBUTES *pAttributes);
  HRESULT (*QueryPort)(void *self, UINT8 PortNumber, WV_PORT_ATTRIBUTES *pAttributes);
  HRESULT (*QueryGid)(void *self, UINT8 PortNumber, DWORD Index, WV_GID *pGid);
  HRESULT (*FindGid)(void *self, UINT8 PortNumber, WV_GID *pGid, DWORD *pIndex);
  HRESULT (*QueryPkey)(void *self, UINT8 PortNumber, UINT16 Index, NET16 *pPkey);
  HRESULT (*FindPkey)(void *self, UINT8 PortNumber, NET16 Pkey, UINT16 *pIndex);
  HRESULT (*CreateCompletionQueue)(void *self, SIZE_T *pEntries, void **ppCq);
  HRESULT (*AllocateProtectionDomain)(void *self, void **ppPd);
  HRESULT (*Notify)(void *self, UINT8 PortNumber, OVERLAPPED *pOverlapped, DWORD *pFlags);
} IWVDevice;

static const GUID IID_IWVCompletionQueue = {
    0xA5F6A8DE, 0x18A6, 0x4086, {0xAA, 0x93, 0x7B, 0x66, 0x60, 0x7A, 0x29, 0x0A}};
typedef struct {
  OVERLAPPED_SLOTS;
  HRESULT (*Resize)(void *self, SIZE_T *pEntries);
  HRESULT (*Peek)(void *self, SIZE_T *pCompletedEntries);
  HRESULT (*Notify)(void *self, WV_CQ_NOTIFY_TYPE Type, OVERLAPPED *pOverlapped);
  HRESULT (*BatchNotify)(void *self, SIZE_T CompletedEntries, OVERLAPPED *pOverlapped);
  SIZE_T (*Poll)(void *self, WV_COMPLETION *Completions, SIZE_T Entries);
} IWVCompletionQueue;

static const GUID IID_IWVMemoryWindow = {
    0xE8AE206F, 0xB31F, 0x4709, {0x8D, 0xC9, 0x6E, 0x87, 0x62, 0x5F, 0x93, 0xFC}};
typedef struct {
  UNKNOWN_SLOTS;
} IWVMemoryWindow;

static const GUID IID_IWVAddressHandle = {
    0x95903FDE, 0xFDAC, 0x4007, {0x92, 0xB7, 0xE0, 0x12, 0x86, 0xCD, 0x36, 0xE8}};
typedef struct {
  UNKNOWN_SLOTS;
} IWVAddressHandle;

static const GUID IID_IWVSharedReceiveQueue = {
    0xB2BF30E4, 0x8C2E, 0x4659, {0xAC, 0x7A, 0x4C, 0x5E, 0x0D, 0x2C, 0x71, 0x14}};
typedef struct {
  OVERLAPPED_SLOTS;
  HRESULT (*Query)(void *self, SIZE_T *pMaxWr, SIZE_T *pMaxSge, SIZE_T *pSrqLimit);
  HRESULT (*Modify)(void *self, SIZE_T MaxWr, SIZE_T SrqLimit);
  HRESULT (*PostReceive)(void *self, UINT64 WrId, WV_SGE *pSgl, SIZE_T nSge);
  HRESULT (*Notify)(void *self, OVERLAPPED *pOverlapped);
} IWVSharedReceiveQueue;

#define QUEUE_PAIR_SLOTS                                                               \
  OVERLAPPED_SLOTS;                                                                    \
  HRESULT (*Query)(void *self, WV_QP_ATTRIBUTES *pAttributes);                         \
  HRESULT(*Modify)                                                                     \
  (void *self, WV_QP_ATTRIBUTES *pAttributes, DWORD Options, OVERLAPPED *pOverlapped); \
  HRESULT (*PostReceive)(void *self, UINT64 WrId, WV_SGE *pSgl, SIZE_T nSge);          \
  HRESULT (*PostSend)(void *self, WV_SEND_REQUEST *pSend, WV_SEND_REQUEST **ppFailed)

static const GUID IID_IWVQueuePair = {
    0x35C64226, 0x6A1F, 0x4C8D, {0x94, 0x65, 0xC6, 0xFE, 0xE8, 0x05, 0x3C, 0xDD}};
typedef struct {
  QUEUE_PAIR_SLOTS;
} IWVQueuePair;

static const GUID IID_IWVConnectQueuePair = {
    0xDF905570, 0xAEEB, 0x4114, {0xB3, 0x0E, 0x4D, 0xC3, 0xEB, 0x5A, 0x9A, 0xD6}};
typedef struct {
  QUEUE_PAIR_SLOTS;
  HRESULT(*Send)
  (void *self, UINT64 WrId, WV_SGE *pSgl, SIZE_T nSge, DWORD Flags, NET32 ImmediateData);
  HRESULT(*Read)
  (void *self, UINT64 WrId, WV_SGE *pSgl, SIZE_T nSge, DWORD Flags, NET64 Address, NET32 Rkey);
  HRESULT(*Write)
  (void *self, UINT64 WrId, WV_SGE *pSgl, SIZE_T nSge, DWORD Flags, NET32 ImmediateData,
   NET64 Address, NET32 Rkey);
  HRESULT(*CompareExchange)
  (void *self, UINT64 WrId, WV_SGE *pSge, DWORD Flags, NET64 Compare, NET64 Exchange, NET64 Address,
   NET32 Rkey);
  HRESULT(*FetchAdd)
  (void *self, UINT64 WrId, WV_SGE *pSge, DWORD Flags, NET64 Value, NET64 Address, NET32 Rkey);
  HRESULT(*BindMemoryWindow)
  (void *self, void *pMw, UINT64 WrId, UINT32 Lkey, DWORD AccessFlags, DWORD SendFlags,
   void *pBuffer, SIZE_T BufferLength, NET32 *pRkey);
} IWVConnectQueuePair;

static const GUID IID_IWVDatagramQueuePair = {
    0x3BA2F15E, 0xD961, 0x4DF8, {0x8F, 0xC2, 0x60, 0x43, 0xA6, 0xD6, 0x78, 0x26}};
typedef struct {
  QUEUE_PAIR_SLOTS;
  HRESULT(*Send)
  (void *self, UINT64 WrId, ULONG_PTR AhKey, WV_SGE *pSge, DWORD Flags, NET32 DestinationQpn,
   NET32 DestinationQkey);
  HRESULT (*SendMessage)(void *self, WV_SEND_DATAGRAM *pSend);
  HRESULT (*AttachMulticast)(void *self, WV_GID *pGid, NET16 Lid, OVERLAPPED *pOverlapped);
  HRESULT (*DetachMulticast)(void *self, WV_GID *pGid, NET16 Lid, OVERLAPPED *pOverlapped);
} IWVDatagramQueuePair;

static const GUID IID_IWVProtectionDomain = {
    0xE3657ABE, 0x8C4E, 0x4994, {0xBE, 0x32, 0x45, 0xB4, 0x9B, 0xAE, 0x95, 0xE4}};
typedef struct {
  OVERLAPPED_SLOTS;
  HRESULT(*CreateSharedReceiveQueue)
  (void *self, SIZE_T MaxWr, SIZE_T MaxSge, SIZE_T SrqLimit, void **ppSrq);
  HRESULT (*CreateConnectQueuePair)(void *self, WV_QP_CREATE *pAttributes, void **ppQp);
  HRESULT (*CreateDatagramQueuePair)(void *self, WV_QP_CREATE *pAttributes, void **ppQp);
  HRESULT(*RegisterMemory)
  (void *self, void *pBuffer, SIZE_T BufferLength, DWORD AccessFlags, OVERLAPPED *pOverlapped,
   WV_MEMORY_KEYS *pKeys);
  HRESULT (*DeregisterMemory)(void *self, UINT32 Lkey, OVERLAPPED *pOverlapped);
  HRESULT (*AllocateMemoryWindow)(void *self, void **ppMw);
  HRESULT(*CreateAddressHandle)
  (void *self, WV_ADDRESS_VECTOR *pAddress, void **ppAh, ULONG_PTR *pAhKey);
} IWVProtectionDomain;

#define ENDPOINT_SLOTS                                                                 \
  OVERLAPPED_SLOTS;                                                                    \
  HRESULT (*Modify)(void *self, DWORD Option, void *pOptionData, SIZE_T OptionLength); \
  HRESULT (*BindAddress)(void *self, SOCKADDR *pAddress);                              \
  HRESULT (*Listen)(void *self, SIZE_T Backlog);                                       \
  HRESULT (*Reject)(void *self, void *pUserData, SIZE_T UserDataLength)

static const GUID IID_IWVEndpoint = {
    0xEB2FBD8E, 0xB9B6, 0x4B24, {0x9A, 0x5E, 0x94, 0xC2, 0x6A, 0xE2, 0x65, 0xF0}};
typedef struct {
  ENDPOINT_SLOTS;
} IWVEndpoint;

static const GUID IID_IWVConnectEndpoint = {
    0x8FDA0EE7, 0xE7F7, 0x48CC, {0x83, 0xD3, 0x17, 0xE9, 0xC8, 0x71, 0xFE, 0xA3}};
typedef struct {
  ENDPOINT_SLOTS;
  HRESULT (*GetRequest)(void *self, void *pEndpoint, OVERLAPPED *pOverlapped);
  HRESULT(*Connect)
  (void *self, void *pQp, SOCKADDR *pAddress, WV_CONNECT_PARAM *pParam, OVERLAPPED *pOverlapped);
  HRESULT (*Accept)(void *self, void *pQp, WV_CONNECT_PARAM *pParam, OVERLAPPED *pOverlapped);
  HRESULT (*Disconnect)(void *self, OVERLAPPED *pOverlapped);
  HRESULT (*NotifyDisconnect)(void *self, OVERLAPPED *pOverlapped);
  HRESULT (*Query)(void *self, WV_CONNECT_ATTRIBUTES *pAttributes);
} IWVConnectEndpoint;

static const GUID IID_IWVDatagramEndpoint = {
    0x1D879DE6, 0xF2AF, 0x4A8A, {0x88, 0x93, 0x52, 0xE0, 0xAB, 0x86, 0x81, 0x30}};
typedef struct {
  ENDPOINT_SLOTS;
  HRESULT (*GetRequest)(void *self, void *pEndpoint, OVERLAPPED *pOverlapped);
  HRESULT(*Lookup)
  (void *self, SOCKADDR *pAddress, void *pUserData, SIZE_T UserDataLength, OVERLAPPED *pOverlapped);
  HRESULT (*Accept)(void *self, WV_DATAGRAM_PARAM *pParam, OVERLAPPED *pOverlapped);
  HRESULT (*JoinMulticast)(void *self, SOCKADDR *pAddress, OVERLAPPED *pOverlapped);
  HRESULT (*LeaveMulticast)(void *self, SOCKADDR *pAddress, OVERLAPPED *pOverlapped);
  HRESULT (*Query)(void *self, WV_DATAGRAM_ATTRIBUTES *pAttributes);
} IWVDatagramEndpoint;

/* The input of the address translation driver's path request. */
typedef struct {
  UINT32 Version;
  WV_SOCKADDR Local;
  WV_SOCKADDR Remote;
} IBAT_PATH_INPUT;

/* An InfiniBand path record, which callers pass on unread. */
typedef struct {
  NET64 ServiceId;
  WV_GID DGid;
  WV_GID SGid;
  NET16 DLid;
  NET16 SLid;
  NET32 HopFlow;
  UINT8 TrafficClass;
  UINT8 PathCount;
  NET16 Pkey;
  NET16 ServiceLevel;
  UINT8 Mtu;
  UINT8 Rate;
  UINT8 PacketLife;
  UINT8 Reserved[7];
} IBAT_PATH;
