/* IWVDevice: attributes, port events, and the faults that raise them. */
#include "standin.h"

void describe_adapter(const struct adapter *adapter, WV_DEVICE_ATTRIBUTES *out) {
  /* As in the real library: no MaxInlineSend, always InfiniBand, and BatchNotify is claimed. */
  *out = (WV_DEVICE_ATTRIBUTES){
      .FwVersion = 1ull << 32,
      .NodeGuid = adapter->guid,
      .SystemImageGuid = adapter->guid,
      .VendorId = 0x025756,
      .VendorPartId = 1,
      .HwVersion = 1,
      .CapabilityFlags = WV_DEVICE_PORT_ACTIVE_EVENT | WV_DEVICE_RC_RNR_NAK_GENERATION |
                         WV_DEVICE_SRQ_RESIZE | WV_DEVICE_BATCH_NOTIFY_CQ,
      .AtomicCapability = WvAtomicDevice,
      .PageSizeCapabilityFlags = PAGE,
      .MaxMrSize = 1ull << 40,
      .MaxQp = 65536,
      .MaxQpWr = MAX_WR,
      .MaxSge = MAX_SGE,
      .MaxCq = 65536,
      .MaxCqEntries = MAX_CQ_ENTRIES,
      .MaxMr = MAX_REGIONS,
      .MaxPd = 65536,
      .MaxQpResponderResources = MAX_READS,
      .MaxResponderResources = 65536 * MAX_READS,
      .MaxQpInitiatorDepth = MAX_READS,
      .MaxMulticast = 8192,
      .MaxQpAttach = 64,
      .MaxMulticastQp = 8192 * 64,
      .MaxAh = 65536,
      .MaxSrq = 65536,
      .MaxSrqWr = MAX_WR,
      .MaxSrqSge = MAX_SGE,
      .MaxPkeys = 1,
      .DeviceType = WvDeviceInfiniband,
      .LocalAckDelay = 15,
      .PhysPortCount = 1,
  };
}

#define QUERY(call, device)                                       \
  do {                                                            \
    if ((device)->removed) return from_kernel(NT_NO_SUCH_DEVICE); \
    VERB(call, device);                                           \
  } while (0)

static HRESULT Query(void *self, WV_DEVICE_ATTRIBUTES *out) {
  METHOD(device, device, DEVICE);
  QUERY("Device.Query", device);
  describe_adapter(device->adapter, out);
  return WV_SUCCESS;
}

static HRESULT QueryPort(void *self, UINT8 port, WV_PORT_ATTRIBUTES *out) {
  enum { DISABLED = 3, LINK_UP = 5 };
  METHOD(device, device, DEVICE);
  QUERY("Device.QueryPort", device);
  if (port != 1) return from_kernel(WV_INVALID_PARAMETER);
  bool down = device->adapter->down;
  *out = (WV_PORT_ATTRIBUTES){
      .State = down ? WvPortDown : WvPortActive,
      .MaxMtu = MAX_MTU,
      .ActiveMtu = MAX_MTU, /* the driver fills both from one value */
      .GidTableLength = GIDS,
      .MaxMessageSize = MAX_MESSAGE,
      .PkeyTableLength = 1,
      .MaxVls = 1,
      .ActiveWidth = 1,
      .ActiveSpeed = 1,
      .PhysicalState = down ? DISABLED : LINK_UP,
      .Transport = WvPortTransportRdmaoe,
  };
  return WV_SUCCESS;
}

static HRESULT QueryGid(void *self, UINT8 port, DWORD index, WV_GID *out) {
  METHOD(device, device, DEVICE);
  QUERY("Device.QueryGid", device);
  if (port != 1 || index >= GIDS) return from_kernel(WV_INVALID_PARAMETER);
  *out = device->adapter->gids[index];
  return WV_SUCCESS;
}

static HRESULT FindGid(void *self, UINT8 port, WV_GID *gid, DWORD *index) {
  METHOD(device, device, DEVICE);
  QUERY("Device.FindGid", device);
  if (port != 1) return from_kernel(WV_INVALID_PARAMETER);
  for (*index = 0; *index < GIDS; ++*index)
    if (same_gid(gid, &device->adapter->gids[*index])) return WV_SUCCESS;
  return WV_INVALID_ADDRESS;
}

static HRESULT QueryPkey(void *self, UINT8 port, UINT16 index, NET16 *out) {
  METHOD(device, device, DEVICE);
  if (port != 1) violation(__func__, "no such port, and the real library does not check");
  QUERY("Device.QueryPkey", device);
  if (index) return WV_INVALID_PARAMETER;
  *out = DEFAULT_PKEY;
  return WV_SUCCESS;
}

static HRESULT FindPkey(void *self, UINT8 port, NET16 pkey, UINT16 *index) {
  METHOD(device, device, DEVICE);
  if (port != 1) violation(__func__, "no such port, and the real library does not check");
  QUERY("Device.FindPkey", device);
  if (pkey != DEFAULT_PKEY) return WV_INVALID_ADDRESS;
  *index = 0;
  return WV_SUCCESS;
}

static HRESULT CreateCompletionQueue(void *self, SIZE_T *entries, void **out) {
  METHOD(device, device, DEVICE);
  VERB("Device.CreateCompletionQueue", device);
  if (!*entries || *entries > MAX_CQ_ENTRIES) return VERB_FAILED;
  *out = cq_new(device, *entries);
  return WV_SUCCESS;
}

static HRESULT AllocateProtectionDomain(void *self, void **out) {
  METHOD(device, device, DEVICE);
  VERB("Device.AllocateProtectionDomain", device);
  *out = domain_new(device);
  return WV_SUCCESS;
}

/* Events that find no request wait for the next one. */
static void report(struct device *device, DWORD events) {
  device->events |= events;
  if (!device->events || !request_find(device, PORT_EVENT)) return;
  for (struct request *request; (request = request_find(device, PORT_EVENT));) {
    request->flags = device->events;
    request_finish(request, WV_SUCCESS);
  }
  device->events = 0;
}

static HRESULT Notify(void *self, UINT8 port, OVERLAPPED *overlapped, DWORD *flags) {
  METHOD(device, device, DEVICE);
  FALLIBLE("Device.Notify", from_kernel(WV_NO_MEMORY));
  if (device->removed) return WV_NOT_FOUND;
  if (port != 1 || !flags) return from_kernel(WV_INVALID_PARAMETER);
  struct request *request = request_begin(device, PORT_EVENT, overlapped);
  request->flags_out = flags;
  report(device, 0);
  return request_return(request);
}

static const IWVDevice methods = {
    OVERLAPPED_METHODS,
    .Query = Query,
    .QueryPort = QueryPort,
    .QueryGid = QueryGid,
    .FindGid = FindGid,
    .QueryPkey = QueryPkey,
    .FindPkey = FindPkey,
    .CreateCompletionQueue = CreateCompletionQueue,
    .AllocateProtectionDomain = AllocateProtectionDomain,
    .Notify = Notify,
};

struct device *device_new(struct provider *provider, struct adapter *adapter) {
  struct device *device =
      object_new(sizeof *device, DEVICE, &methods, &IID_IWVDevice, provider, NULL);
  device->adapter = adapter;
  return device;
}

struct adapter *adapter_at(INT64 index, const char *call) {
  if (index < 0 || index >= ADAPTERS)
    violation(call, "the device index must be 0 or 1, as a 64-bit integer");
  return &adapters[index];
}

EXPORT void WvStandInSetPort(INT64 device_index, INT64 up) {
  LOCKED;
  struct adapter *adapter = adapter_at(device_index, __func__);
  if (adapter->down == !up) return;
  adapter->down = !up;
  EACH (device, device, DEVICE) {
    if (device->adapter == adapter && !device->failed) report(device, WV_EVENT_STATE);
  }
}

EXPORT void WvStandInFailDevice(INT64 device_index) {
  LOCKED;
  struct adapter *adapter = adapter_at(device_index, __func__);
  EACH (device, device, DEVICE) {
    if (device->adapter == adapter && !device->failed) {
      device->failed = true;
      report(device, WV_EVENT_ERROR);
    }
  }
  EACH (qp, qp, QP) {
    if (qp->domain->device->failed) qp_fail(qp);
  }
  endpoints_lose(adapter);
}

/* Removes the open devices of an adapter while another adapter stays, which ends no pending call.
 */
EXPORT void WvStandInRemoveSilently(INT64 device_index) {
  LOCKED;
  struct adapter *adapter = adapter_at(device_index, __func__);
  EACH (device, device, DEVICE) {
    if (device->adapter == adapter) device->failed = device->removed = true;
  }
  EACH (domain, domain, DOMAIN) {
    if (domain->device->removed) domain_deregister_all(domain);
  }
}

EXPORT void WvStandInSetMtu(INT64 device_index, INT64 bytes) {
  LOCKED;
  adapter_at(device_index, __func__)->mtu = (UINT32)bytes;
}
