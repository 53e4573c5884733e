// Regions that pin nothing: on-demand paging and dma-buf.
#include <sys/mman.h>

#include "cases.h"

enum { BYTES = 1 << 16, ON_DEMAND = IBV_ACCESS_ON_DEMAND | IBV_ACCESS_LOCAL_WRITE | REMOTE };

static char *map_pages(void) {
  char *pages = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(pages != MAP_FAILED);
  return pages;
}

static bool present(char *page) {
  unsigned char state;
  CHECK(!mincore(page, 1, &state));
  return state & 1;
}

static int prefetch(struct ibv_pd *pd, int advice, bool wait, void *address, uint32_t length,
                    uint32_t lkey) {
  return ibv_advise_mr(pd, advice, wait ? IBV_ADVISE_MR_FLAG_FLUSH : 0,
                       &(struct ibv_sge){(uintptr_t)address, length, lkey}, 1);
}

CASE(pages_come_on_demand_or_by_prefetch_and_none_is_pinned) {
  enum { WRITE = IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE };
  struct side s = side_open(RTLD_DEFAULT, "soft0", 4096, 4);
  long long pinned = softverbs_pinned_bytes();
  char *pages = map_pages();
  softverbs_set_pin_limit(0);
  struct ibv_mr *mr = ibv_reg_mr(s.pd, pages, BYTES, ON_DEMAND),
                *read_only = ibv_reg_mr(s.pd, pages, BYTES, IBV_ACCESS_ON_DEMAND);
  CHECK(mr && read_only && softverbs_pinned_bytes() == pinned && !present(pages));
  CHECK(!prefetch(s.pd, IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT, true, pages, 8, mr->lkey));
  CHECK(prefetch(s.pd, WRITE, true, pages, 8, read_only->lkey) == EPERM);
  CHECK(prefetch(s.pd, WRITE, true, s.memory, 8, s.mr->lkey) == ENOENT);
  CHECK(prefetch(s.pd, WRITE, true, pages, BYTES + 1, mr->lkey) == EFAULT && !present(pages));
  CHECK(!prefetch(s.pd, WRITE, true, pages + 1, 8, mr->lkey) && present(pages));
  CHECK(!mprotect(pages, BYTES, PROT_NONE) && !prefetch(s.pd, WRITE, false, pages, 8, mr->lkey));
  CHECK(prefetch(s.pd, WRITE, true, pages, 8, mr->lkey) == EFAULT);
  CHECK(!ibv_dereg_mr(mr) && !ibv_dereg_mr(read_only) && !munmap(pages, BYTES));
  side_close(&s);
}

CASE(a_page_that_is_gone_fails_the_request_at_its_own_end) {
  CHECK(!softverbs_set_profile("mlx5"));
  for (int i = 0; i < 8; i++) {
    bool implicit = i & 1, local = i & 2, reads = i & 4;
    struct pair p = pair_open(IBV_QPT_RC, 4096, 4);
    char *pages = map_pages();
    struct side *owner = local ? &p.a : &p.b;
    struct ibv_mr *mr = implicit ? ibv_reg_mr(owner->pd, NULL, SIZE_MAX, ON_DEMAND)
                                 : ibv_reg_mr(owner->pd, pages, BYTES, ON_DEMAND);
    CHECK(mr);
    struct ibv_sge paged = {(uintptr_t)pages, 8, mr->lkey};
    struct ibv_sge here = local ? paged : sge_at(&p.a, 0, 8),
                   there = local ? sge_at(&p.b, 0, 8) : paged;
    int opcode = reads ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE;
    strcpy((char *)(reads ? there : here).addr, "paged");
    CHECK(!post(p.from, opcode, here, there.addr, there.lkey) && !next_completion(p.a.cq).status);
    CHECK(!strcmp((char *)(reads ? here : there).addr, "paged"));
    CHECK(!mprotect(pages, BYTES, PROT_NONE) &&
          !post(p.from, opcode, here, there.addr, there.lkey));
    CHECK(next_completion(p.a.cq).status == (local ? IBV_WC_LOC_PROT_ERR : IBV_WC_REM_ACCESS_ERR));
    CHECK(qp_state(&p.b, p.to) == (local ? IBV_QPS_RTS : IBV_QPS_ERR));
    CHECK(!ibv_dereg_mr(mr) && !munmap(pages, BYTES));
    pair_close(&p);
  }
}

CASE(a_dma_buf_is_reached_by_iova_and_outlives_its_descriptor) {
  enum { OFFSET = BYTES + 16, IOVA = 0x70000010, RIGHTS = IBV_ACCESS_LOCAL_WRITE | REMOTE };
  struct pair p = pair_open(IBV_QPT_RC, 4096, 4);
  long long pinned = softverbs_pinned_bytes();
  int fd = memfd_create("buffer", 0);
  CHECK(!ftruncate(fd, 2 * BYTES));
  CHECK(!ibv_reg_dmabuf_mr(p.b.pd, OFFSET, 64, IOVA + 1, fd, RIGHTS) && errno == EINVAL);
  CHECK(!ibv_reg_dmabuf_mr(p.b.pd, OFFSET, BYTES, IOVA, fd, RIGHTS) && errno == EINVAL);
  CHECK(!ibv_reg_dmabuf_mr(p.b.pd, OFFSET, 64, IOVA, fd, EVERYTHING) && errno == EINVAL);
  struct ibv_mr *mr = ibv_reg_dmabuf_mr(p.b.pd, OFFSET, 64, IOVA, fd, RIGHTS);
  CHECK(mr && mr->addr == (void *)OFFSET && softverbs_pinned_bytes() == pinned);
  strcpy((char *)p.a.memory, "to a GPU");
  CHECK(!post(p.from, IBV_WR_RDMA_WRITE, sge_at(&p.a, 0, 8), IOVA + 8, mr->rkey));
  char text[9] = "";
  CHECK(!next_completion(p.a.cq).status && pread(fd, text, 8, OFFSET + 8) == 8);
  CHECK(!strcmp(text, "to a GPU") && !close(fd) && !post_receive(p.from, 1, sge_at(&p.a, 100, 8)));
  CHECK(!post(p.to, IBV_WR_SEND, (struct ibv_sge){IOVA + 13, 3, mr->lkey}, 0, 0));
  CHECK(!next_completion(p.a.cq).status && !strcmp((char *)p.a.memory + 100, "GPU"));
  CHECK(!post(p.from, IBV_WR_RDMA_WRITE, sge_at(&p.a, 0, 8), IOVA + 57, mr->rkey));
  CHECK(next_completion(p.a.cq).status == IBV_WC_REM_ACCESS_ERR && !ibv_dereg_mr(mr));
  pair_close(&p);
}
