// Verbs that the device lacks. Under LD_PRELOAD a missing symbol would fall through to the real
// library, which would crash on our objects. Each of these ignores its arguments.
#include "base/base.h"

#define GIVES(type, name, failure) \
  EXPORT type name(void) {         \
    errno = EOPNOTSUPP;            \
    return failure;                \
  }

GIVES(void *, ibv_import_device, NULL)
GIVES(void *, ibv_import_pd, NULL)
GIVES(void *, ibv_import_mr, NULL)
GIVES(void *, ibv_import_dm, NULL)
GIVES(int, ibv_rereg_mr, -1)  // IBV_REREG_MR_ERR_INPUT: the region is still valid.
GIVES(int, ibv_query_ece, EOPNOTSUPP)
GIVES(int, ibv_set_ece, EOPNOTSUPP)
GIVES(int, ibv_query_qp_data_in_order, 0)
GIVES(int, ibv_resolve_eth_l2_from_gid, -1)
GIVES(int, rdma_create_ep, -1)
GIVES(int, rdma_get_request, -1)
GIVES(int, rdma_create_srq, -1)
GIVES(int, rdma_create_srq_ex, -1)
GIVES(int, rdma_reject_ece, -1)
GIVES(int, rdma_get_remote_ece, -1)
GIVES(int, rdma_set_local_ece, -1)
