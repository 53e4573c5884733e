// The part of the librdmacm ABI that the device serves; checked like abi_verbs.h.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include "abi_extended.h"

enum {
  RDMA_CM_EVENT_ADDR_RESOLVED,
  RDMA_CM_EVENT_ADDR_ERROR,
  RDMA_CM_EVENT_ROUTE_RESOLVED,
  RDMA_CM_EVENT_ROUTE_ERROR,
  RDMA_CM_EVENT_CONNECT_REQUEST,
  RDMA_CM_EVENT_CONNECT_RESPONSE,
  RDMA_CM_EVENT_CONNECT_ERROR,
  RDMA_CM_EVENT_UNREACHABLE,
  RDMA_CM_EVENT_REJECTED,
  RDMA_CM_EVENT_ESTABLISHED,
  RDMA_CM_EVENT_DISCONNECTED,
  RDMA_CM_EVENT_DEVICE_REMOVAL,
  RDMA_CM_EVENT_MULTICAST_JOIN,
  RDMA_CM_EVENT_MULTICAST_ERROR,
};

enum { RDMA_PS_TCP = 0x106, RAI_PASSIVE = 1, RAI_NUMERICHOST = 2, RDMA_MAX_RESP_RES = 0xff };

enum { RDMA_PS_UDP = 0x111, RDMA_UDP_QKEY = 0x01234567 };
enum { RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER = 1 };

enum {
  RDMA_CM_JOIN_MC_ATTR_ADDRESS = 1,
  RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS = 2,
  RDMA_CM_JOIN_MC_ATTR_RESERVED = 4,
};

enum {
  RDMA_OPTION_ID = 0,
  RDMA_OPTION_ID_TOS = 0,
  RDMA_OPTION_ID_REUSEADDR = 1,
  RDMA_OPTION_ID_AFONLY = 2,
  RDMA_OPTION_ID_ACK_TIMEOUT = 3,
};

struct rdma_ib_addr {
  union ibv_gid sgid, dgid;
  uint16_t pkey;
};

struct rdma_addr {
  struct sockaddr_storage src_storage, dst_storage;
  union {
    struct rdma_ib_addr ibaddr;
  } addr;
};

struct rdma_route {
  struct rdma_addr addr;
  void *path_rec;
  int num_paths;
};

struct rdma_event_channel {
  int fd;
};

struct rdma_cm_id {
  struct ibv_context *verbs;
  struct rdma_event_channel *channel;
  void *context;
  struct ibv_qp *qp;
  struct rdma_route route;
  int ps;
  uint8_t port_num;
  struct rdma_cm_event *event;
  struct ibv_comp_channel *send_cq_channel;
  struct ibv_cq *send_cq;
  struct ibv_comp_channel *recv_cq_channel;
  struct ibv_cq *recv_cq;
  struct ibv_srq *srq;
  struct ibv_pd *pd;
  int qp_type;
};

struct rdma_conn_param {
  const void *private_data;
  uint8_t private_data_len, responder_resources, initiator_depth, flow_control, retry_count;
  uint8_t rnr_retry_count, srq;
  uint32_t qp_num;
};

struct rdma_ud_param {
  const void *private_data;
  uint8_t private_data_len;
  struct ibv_ah_attr ah_attr;
  uint32_t qp_num, qkey;
};

struct rdma_cm_join_mc_attr_ex {
  uint32_t comp_mask, join_flags;
  struct sockaddr *addr;
};

struct rdma_cm_event {
  struct rdma_cm_id *id, *listen_id;
  int event, status;
  union {
    struct rdma_conn_param conn;
    struct rdma_ud_param ud;
  } param;
};

struct rdma_addrinfo {
  int ai_flags, ai_family, ai_qp_type, ai_port_space;
  socklen_t ai_src_len, ai_dst_len;
  struct sockaddr *ai_src_addr, *ai_dst_addr;
  char *ai_src_canonname, *ai_dst_canonname;
  size_t ai_route_len;
  void *ai_route;
  size_t ai_connect_len;
  void *ai_connect;
  struct rdma_addrinfo *ai_next;
};
