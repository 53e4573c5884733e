/* The data types of WinVerbs on Windows x64. layout.c checks where the compiler puts each field. */
#pragma once

#include <winsock2.h>
#include <ws2tcpip.h>

/* Big-endian in memory. */
typedef UINT16 NET16;
typedef UINT32 NET32;
typedef UINT64 NET64;

typedef enum { WvDeviceUnknown = 0, WvDeviceInfiniband = 1, WvDeviceIwarp = 2 } WV_DEVICE_TYPE;

typedef enum { WvAtomicNone = 0, WvAtomicDevice = 1, WvAtomicNode = 2 } WV_ATOMIC_CAPABILITIES;

typedef enum {
  WvPortNop = 0,
  WvPortDown = 1,
  WvPortInit = 2,
  WvPortArmed = 3,
  WvPortActive = 4,
  WvPortActiveDefer = 5
} WV_PORT_STATE;

typedef enum {
  WvPortTransportIb = 0,
  WvPortTransportIwarp = 1,
  WvPortTransportRdmaoe = 2
} WV_PORT_TRANSPORT;

typedef enum { WvCqError = 0, WvCqNextCompletion = 1, WvCqSolicited = 2 } WV_CQ_NOTIFY_TYPE;

typedef enum {
  WvSend = 0,
  WvRdmaWrite = 1,
  WvRdmaRead = 2,
  WvCompareExchange = 3,
  WvFetchAdd = 4,
  WvBindWindow = 5,
  WvReceive = 128,
  WvReceiveRdmaWrite = 129
} WV_OPCODE;

typedef enum {
  WvWcSuccess = 0,
  WvWcLocalLengthError = 1,
  WvWcLocalOpError = 2,
  WvWcLocalProtectionError = 3,
  WvWcFlushed = 4,
  WvWcMwBindError = 5,
  WvWcRemoteAccessError = 6,
  WvWcRemoteOpError = 7,
  WvWcRnrRetryError = 8,
  WvWcTimeoutRetryError = 9,
  WvWcRemoteInvalidRequest = 10,
  WvWcBadResponse = 11,
  WvWcLocalAccessError = 12,
  WvWcError = 13
} WV_WC_STATUS;

typedef enum { WvQpTypeRc = 0, WvQpTypeUc = 1, WvQpTypeReserved = 2, WvQpTypeUd = 3 } WV_QP_TYPE;

typedef enum {
  WvQpStateReset = 0,
  WvQpStateInit = 1,
  WvQpStateRtr = 2,
  WvQpStateRts = 3,
  WvQpStateSqd = 4,
  WvQpStateSqError = 5,
  WvQpStateError = 6
} WV_QP_STATE;

typedef enum { WvApmMigrated = 1, WvApmRearm = 2, WvApmArmed = 3 } WV_APM_STATE;

#define WV_EVENT_ERROR 0x00000001u
#define WV_EVENT_STATE 0x00000002u
#define WV_EVENT_ADDRESS 0x00000004u
#define WV_EVENT_LINK_ADDRESS 0x00000008u
#define WV_EVENT_PARTITION 0x00000010u
#define WV_EVENT_MANAGEMENT 0x00000020u
#define WV_WC_IMMEDIATE 0x00000001u
#define WV_WC_GRH_VALID 0x00000004u
#define WV_ACCESS_REMOTE_READ 0x00000001u
#define WV_ACCESS_REMOTE_WRITE 0x0000000Au
#define WV_ACCESS_REMOTE_ATOMIC 0x00000004u
#define WV_ACCESS_LOCAL_WRITE 0x00000008u
#define WV_ACCESS_MW_BIND 0x00000010u
#define WV_ACCESS_NON_CACHABLE 0x80000000u
#define WV_SEND_IMMEDIATE 0x00000001u
#define WV_SEND_FENCE 0x00000002u
#define WV_SEND_SIGNALED 0x00000004u
#define WV_SEND_SOLICITED 0x00000008u
#define WV_SEND_INLINE 0x00000010u
#define WV_QP_SIGNAL_SENDS 0x00000001u
#define WV_QP_MEMORY_MANAGEMENT 0x00000002u
#define WV_QP_ATTR_CAPABILITIES 0x00000001u
#define WV_QP_ATTR_INITIATOR_DEPTH 0x00000002u
#define WV_QP_ATTR_RESPONDER_RESOURCES 0x00000004u
#define WV_QP_ATTR_CURRENT_STATE 0x00000008u
#define WV_QP_ATTR_STATE 0x00000010u
#define WV_QP_ATTR_PATH_MIG_STATE 0x00000020u
#define WV_QP_ATTR_DESTINATION_QPN 0x00000040u
#define WV_QP_ATTR_QKEY 0x00000080u
#define WV_QP_ATTR_SEND_PSN 0x00000100u
#define WV_QP_ATTR_RECEIVE_PSN 0x00000200u
#define WV_QP_ATTR_FLAGS 0x00000400u
#define WV_QP_ATTR_ACCESS_FLAGS 0x00000800u
#define WV_QP_ATTR_AV 0x00001000u
#define WV_QP_ATTR_ALTERNATE_AV 0x00002000u
#define WV_QP_ATTR_PORT_NUMBER 0x00004000u
#define WV_QP_ATTR_PKEY_INDEX 0x00008000u
#define WV_QP_ATTR_ACK_TIMEOUT 0x00010000u
#define WV_QP_ATTR_RNR_NAK_TIMEOUT 0x00020000u
#define WV_QP_ATTR_ERROR_RETRY_COUNT 0x00040000u
#define WV_QP_ATTR_RNR_RETRY_COUNT 0x00080000u
#define WV_CM_UDP_QKEY 0x01234567u
#define WV_EP_OPTION_ROUTE 0x00000001u
#define WV_DEVICE_PORT_ACTIVE_EVENT 0x00000400u
#define WV_DEVICE_RC_RNR_NAK_GENERATION 0x00001000u
#define WV_DEVICE_SRQ_RESIZE 0x00002000u
#define WV_DEVICE_BATCH_NOTIFY_CQ 0x00004000u

#define WV_SUCCESS ((HRESULT)0x00000000)
#define WV_TIMEOUT ((HRESULT)0x00000102)
#define WV_PENDING ((HRESULT)0x00000103)
#define WV_FILE_NOT_FOUND ((HRESULT)0x80070002)
#define WV_NOT_FOUND ((HRESULT)0x80070490)
#define WV_IO_PENDING ((HRESULT)0x800703E5)
#define WV_UNSUCCESSFUL ((HRESULT)0xC0000001)
#define WV_INVALID_PARAMETER ((HRESULT)0xC000000D)
#define WV_NO_MEMORY ((HRESULT)0xC0000017)
#define WV_INSUFFICIENT_RESOURCES ((HRESULT)0xC000009A)
#define WV_IO_TIMEOUT ((HRESULT)0xC00000B5)
#define WV_NOT_SUPPORTED ((HRESULT)0xC00000BB)
#define WV_CANCELLED ((HRESULT)0xC0000120)
#define WV_INVALID_ADDRESS ((HRESULT)0xC0000141)
#define WV_ADDRESS_ALREADY_EXISTS ((HRESULT)0xC000020A)
#define WV_CONNECTION_REFUSED ((HRESULT)0xC0000236)
#define WV_HOST_UNREACHABLE ((HRESULT)0xC000023D)
#define WV_DEVICE_REMOVED ((HRESULT)0xC00002B6)

typedef struct WV_GID {
  UINT8 Raw[16];
} WV_GID;

typedef struct WV_DEVICE_ATTRIBUTES {
  UINT64 FwVersion;
  NET64 NodeGuid;
  NET64 SystemImageGuid;
  UINT32 VendorId;
  UINT32 VendorPartId;
  UINT32 HwVersion;
  DWORD CapabilityFlags;
  WV_ATOMIC_CAPABILITIES AtomicCapability;
  DWORD PageSizeCapabilityFlags;
  SIZE_T MaxMrSize;
  SIZE_T MaxQp;
  SIZE_T MaxQpWr;
  SIZE_T MaxSge;
  SIZE_T MaxCq;
  SIZE_T MaxCqEntries;
  SIZE_T MaxMr;
  SIZE_T MaxPd;
  SIZE_T MaxQpResponderResources;
  SIZE_T MaxResponderResources;
  SIZE_T MaxQpInitiatorDepth;
  SIZE_T MaxInlineSend;
  SIZE_T MaxMw;
  SIZE_T MaxMulticast;
  SIZE_T MaxQpAttach;
  SIZE_T MaxMulticastQp;
  SIZE_T MaxAh;
  SIZE_T MaxFmr;
  SIZE_T MaxMapPerFmr;
  SIZE_T MaxSrq;
  SIZE_T MaxSrqWr;
  SIZE_T MaxSrqSge;
  SIZE_T MaxPkeys;
  WV_DEVICE_TYPE DeviceType;
  UINT8 LocalAckDelay;
  UINT8 PhysPortCount;
} WV_DEVICE_ATTRIBUTES;

typedef struct WV_PORT_ATTRIBUTES {
  DWORD PortCabilityFlags;
  WV_PORT_STATE State;
  UINT32 MaxMtu;
  UINT32 ActiveMtu;
  UINT32 GidTableLength;
  UINT32 MaxMessageSize;
  UINT32 BadPkeyCounter;
  UINT32 QkeyViolationCounter;
  UINT16 PkeyTableLength;
  NET16 Lid;
  NET16 SmLid;
  UINT8 Lmc;
  UINT8 MaxVls;
  UINT8 SmSl;
  UINT8 SubnetTimeout;
  UINT8 InitTypeReply;
  UINT8 ActiveWidth;
  UINT8 ActiveSpeed;
  UINT8 PhysicalState;
  UINT8 Transport;
  UINT8 ExtActiveSpeed;
  UINT8 LinkEncoding;
} WV_PORT_ATTRIBUTES;

typedef struct WV_DEVICE_ADDRESS {
  NET64 DeviceGuid;
  NET16 Pkey;
  UINT8 PortNumber;
} WV_DEVICE_ADDRESS;

typedef struct WV_COMPLETION {
  void *QpContext;
  UINT64 WrId;
  WV_OPCODE Opcode;
  UINT32 Length;
  UINT64 VendorCode;
  WV_WC_STATUS Status;
  DWORD Flags;
  NET32 ImmediateData;
  NET32 SourceQpn;
  UINT16 PkeyIndex;
  NET16 SLid;
  UINT8 SL;
  UINT8 DLidPathBits;
} WV_COMPLETION;

typedef struct WV_MEMORY_KEYS {
  UINT32 Lkey;
  NET32 Rkey;
} WV_MEMORY_KEYS;

typedef struct WV_SGE {
  void *pAddress;
  UINT32 Length;
  UINT32 Lkey;
} WV_SGE;

typedef struct WV_SEND_DATAGRAM {
  UINT64 WrId;
  ULONG_PTR AhKey;
  WV_SGE *pSgl;
  SIZE_T nSge;
  DWORD Flags;
  NET32 ImmediateData;
  NET32 DestinationQpn;
  NET32 DestinationQkey;
} WV_SEND_DATAGRAM;

typedef struct WV_SEND_REQUEST {
  UINT64 WrId;
  struct WV_SEND_REQUEST *pNext;
  WV_SGE *pSgl;
  UINT32 nSge;
  WV_OPCODE Opcode;
  DWORD Flags;
  NET32 ImmediateData;
  union {
    struct {
      NET64 RemoteAddress;
      NET32 Rkey;
    } Rdma;
    struct {
      NET64 RemoteAddress;
      NET32 Rkey;
      NET64 Compare;
      NET64 Exchange;
    } CompareExchange;
    struct {
      NET64 RemoteAddress;
      NET32 Rkey;
      NET64 Add;
      UINT64 Reserved;
    } FetchAdd;
    struct {
      ULONG_PTR AhKey;
      NET32 DestinationQpn;
      NET32 DestinationQkey;
    } Datagram;
  } Wr;
} WV_SEND_REQUEST;

typedef struct WV_NETWORK_ROUTE {
  UINT8 Valid;
  UINT8 Reserved;
  UINT8 HopLimit;
  UINT8 TrafficClass;
  NET32 FlowLabel;
  WV_GID SGid;
  WV_GID DGid;
} WV_NETWORK_ROUTE;

typedef struct WV_ADDRESS_VECTOR {
  WV_NETWORK_ROUTE Route;
  UINT16 Reserved;
  NET16 DLid;
  UINT8 ServiceLevel;
  UINT8 SourcePathBits;
  UINT8 StaticRate;
  UINT8 PortNumber;
} WV_ADDRESS_VECTOR;

typedef struct WV_QP_CREATE {
  void *pSendCq;
  void *pReceiveCq;
  void *pSharedReceiveQueue;
  void *Context;
  SIZE_T SendDepth;
  SIZE_T SendSge;
  SIZE_T ReceiveDepth;
  SIZE_T ReceiveSge;
  SIZE_T MaxInlineSend;
  SIZE_T InitiatorDepth;
  SIZE_T ResponderResources;
  WV_QP_TYPE QpType;
  DWORD QpFlags;
} WV_QP_CREATE;

typedef struct WV_QP_ATTRIBUTES {
  void *pPd;
  void *pSendCq;
  void *pReceiveCq;
  void *pSharedReceiveQueue;
  SIZE_T SendDepth;
  SIZE_T SendSge;
  SIZE_T ReceiveDepth;
  SIZE_T ReceiveSge;
  SIZE_T MaxInlineSend;
  SIZE_T InitiatorDepth;
  SIZE_T ResponderResources;
  WV_QP_TYPE QpType;
  WV_QP_STATE CurrentQpState;
  WV_QP_STATE QpState;
  WV_APM_STATE ApmState;
  NET32 Qpn;
  NET32 DestinationQpn;
  NET32 Qkey;
  NET32 SendPsn;
  NET32 ReceivePsn;
  DWORD QpFlags;
  DWORD AccessFlags;
  WV_ADDRESS_VECTOR AddressVector;
  WV_ADDRESS_VECTOR AlternateAddressVector;
  UINT32 PathMtu;
  UINT32 AlternatePathMtu;
  UINT16 PkeyIndex;
  UINT16 AlternatePkeyIndex;
  UINT8 LocalAckTimeout;
  UINT8 AlternateLocalAckTimeout;
  UINT8 RnrNakTimeout;
  UINT8 SequenceErrorRetryCount;
  UINT8 RnrRetryCount;
} WV_QP_ATTRIBUTES;

typedef struct WV_CONNECT_PARAM {
  SIZE_T DataLength;
  SIZE_T ResponderResources;
  SIZE_T InitiatorDepth;
  UINT8 RetryCount;
  UINT8 RnrRetryCount;
  UINT8 Reserved[2];
  UINT8 Data[56];
} WV_CONNECT_PARAM;

typedef struct WV_DATAGRAM_PARAM {
  SIZE_T DataLength;
  WV_ADDRESS_VECTOR AddressVector;
  NET32 Qpn;
  NET32 Qkey;
  UINT8 Data[56];
} WV_DATAGRAM_PARAM;

typedef union WV_SOCKADDR {
  SOCKADDR Sa;
  SOCKADDR_IN Sin;
  SOCKADDR_IN6 Sin6;
} WV_SOCKADDR;

typedef struct WV_CONNECT_ATTRIBUTES {
  WV_SOCKADDR LocalAddress;
  WV_SOCKADDR PeerAddress;
  WV_DEVICE_ADDRESS Device;
  WV_CONNECT_PARAM Param;
} WV_CONNECT_ATTRIBUTES;

typedef struct WV_DATAGRAM_ATTRIBUTES {
  WV_SOCKADDR LocalAddress;
  WV_SOCKADDR PeerAddress;
  WV_DEVICE_ADDRESS Device;
  WV_DATAGRAM_PARAM Param;
} WV_DATAGRAM_ATTRIBUTES;
