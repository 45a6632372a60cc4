// cooperative_groups.h, with reduce.h, scan.h and memcpy_async.h.
#pragma once

namespace cudarc {
CUDARC_DEFINE(unsigned, lane, (), __lane_id() & 31)

// What the lanes in `mask` of this thread's warp do together. The CPU device
// runs one lane at a time, so it has to be told which lanes to wait for.
struct Warp {
  unsigned mask;

#ifdef HIP_CPU_WAVE_SIZE
  u64 of_wave() const { return u64(mask) << (__lane_id() & 32); }
  int operator()(int word, int lane) const {
    return (__shfl_sync)(of_wave(), word, lane);
  }
  unsigned ballot(bool vote) const {
    return own((__ballot_sync)(of_wave(), vote));
  }
  void sync() const { (__syncwarp)(of_wave()); }
#else
  __device__ int operator()(int word, int lane) const {
    return (__shfl)(word, lane, wave_size());
  }
  __device__ unsigned ballot(bool vote) const {
    return __ballot_sync(mask, vote);
  }
  __device__ void sync() const { __syncwarp(); }
#endif

  template <class Type_>
  __device__ Type_ read(Type_ value, unsigned lane) const {
    return from_lane(*this, value, (__lane_id() & 32) + lane);
  }
  template <class Type_> __device__ unsigned matching(Type_ value) const {
    unsigned same = 0;
    for (unsigned left = mask; left; left &= left - 1) {
      Type_ other = read(value, __builtin_ctz(left));
      same |= bits<u64>(other) == bits<u64>(value) ? left & -left : 0;
    }
    return same;
  }
};

// The methods of a group within a warp. `Group_` has its size, a thread's rank,
// and the lane of each rank.
template <class Group_> struct WarpGroup {
  Warp warp;
  unsigned meta_rank, meta_size;

  __device__ const Group_ &self() const {
    return static_cast<const Group_ &>(*this);
  }
  __device__ void sync() const { warp.sync(); }
  __device__ unsigned meta_group_rank() const { return meta_rank; }
  __device__ unsigned meta_group_size() const { return meta_size; }

  template <class Type_>
  __device__ Type_ shfl(Type_ value, unsigned rank) const {
    return warp.read(value, self().lane_of(rank % self().size()));
  }
  template <class Type_>
  __device__ Type_ shfl_up(Type_ value, unsigned by) const {
    unsigned rank = self().thread_rank();
    return shfl(value, by > rank ? rank : rank - by);
  }
  template <class Type_>
  __device__ Type_ shfl_down(Type_ value, unsigned by) const {
    unsigned rank = self().thread_rank();
    return shfl(value, by >= self().size() - rank ? rank : rank + by);
  }

  __device__ int any(int vote) const { return warp.ballot(vote) != 0; }
  __device__ int all(int vote) const { return warp.ballot(!vote) == 0; }
  __device__ unsigned ballot(int vote) const {
    return self().ranks_of(warp.ballot(vote));
  }
  template <class Type_> __device__ unsigned match_any(Type_ value) const {
    return self().ranks_of(warp.matching(value));
  }
  template <class Type_>
  __device__ unsigned match_all(Type_ value, int &verdict) const {
    verdict = warp.matching(value) == warp.mask;
    return verdict ? self().ranks_of(warp.mask) : 0;
  }
};
} // namespace cudarc

namespace cooperative_groups {
struct thread_block {
  __device__ static void sync() { __syncthreads(); }
  __device__ static dim3 group_index() { return blockIdx; }
  __device__ static dim3 thread_index() { return threadIdx; }
  __device__ static dim3 dim_threads() { return blockDim; }
  __device__ static dim3 group_dim() { return blockDim; }
  __device__ static unsigned size() {
    return blockDim.x * blockDim.y * blockDim.z;
  }
  __device__ static unsigned num_threads() { return size(); }
  __device__ static unsigned thread_rank() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  }
};

struct grid_group {
  __device__ static void sync() {
#ifdef HIP_CPU_WAVE_SIZE
    hip_cpu::wait(hip_cpu::Scope::grid);
#else
    __ockl_grid_sync();
#endif
  }
  __device__ static dim3 block_index() { return blockIdx; }
  __device__ static dim3 dim_blocks() { return gridDim; }
  __device__ static dim3 group_dim() { return gridDim; }
  __device__ static cudarc::u64 num_blocks() {
    return cudarc::u64(gridDim.x) * gridDim.y * gridDim.z;
  }
  __device__ static cudarc::u64 block_rank() {
    return (cudarc::u64(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x +
           blockIdx.x;
  }
  __device__ static cudarc::u64 size() {
    return num_blocks() * thread_block::size();
  }
  __device__ static cudarc::u64 num_threads() { return size(); }
  __device__ static cudarc::u64 thread_rank() {
    return block_rank() * thread_block::size() + thread_block::thread_rank();
  }
};

struct coalesced_group : cudarc::WarpGroup<coalesced_group> {
  __device__ coalesced_group(unsigned mask, unsigned rank, unsigned size)
      : WarpGroup{{mask}, rank, size} {}
  __device__ unsigned size() const { return __popc(warp.mask); }
  __device__ unsigned num_threads() const { return size(); }
  __device__ unsigned thread_rank() const {
    return __popc(warp.mask & ((1u << cudarc::lane()) - 1));
  }
  __device__ unsigned lane_of(unsigned rank) const {
    return __fns(warp.mask, 0, rank + 1);
  }
  __device__ unsigned ranks_of(unsigned lanes) const {
    unsigned ranks = 0;
    for (unsigned left = warp.mask, bit = 1; left; left &= left - 1, bit *= 2)
      ranks |= lanes & left & -left ? bit : 0;
    return ranks;
  }
};

template <unsigned Size_, class Parent_ = void>
struct thread_block_tile : thread_block_tile<Size_> {
  __device__ thread_block_tile(thread_block_tile<Size_> tile)
      : thread_block_tile<Size_>(tile) {}
};
template <unsigned Size_>
struct thread_block_tile<Size_> : cudarc::WarpGroup<thread_block_tile<Size_>> {
  static_assert(Size_ && Size_ <= 32 && !(Size_ & (Size_ - 1)),
                "on AMD, a tile has 1, 2, 4, 8, 16 or 32 threads");
  __device__ thread_block_tile(unsigned rank, unsigned size)
      : cudarc::WarpGroup<thread_block_tile>{
            {~0u >> (32 - Size_) << lane_of(0)}, rank, size} {}
  __device__ static constexpr unsigned size() { return Size_; }
  __device__ static constexpr unsigned num_threads() { return Size_; }
  __device__ static unsigned thread_rank() { return cudarc::lane() % Size_; }
  __device__ static unsigned lane_of(unsigned rank) {
    return cudarc::lane() - thread_rank() + rank;
  }
  __device__ static unsigned ranks_of(unsigned lanes) {
    return lanes >> lane_of(0);
  }
  template <class Type_>
  __device__ Type_ shfl_xor(Type_ value, unsigned bits) const {
    return this->shfl(value, thread_rank() ^ bits);
  }
};

// A block, or some lanes of a warp.
class thread_group {
  coalesced_group lanes;

public:
  __device__ thread_group(thread_block) : lanes(0, 0, 1) {}
  template <class Group_>
  __device__ thread_group(const cudarc::WarpGroup<Group_> &group)
      : lanes(group.warp.mask, 0, 1) {}
  __device__ void sync() const {
    lanes.warp.mask ? lanes.sync() : __syncthreads();
  }
  __device__ cudarc::u64 size() const {
    return lanes.warp.mask ? lanes.size() : thread_block::size();
  }
  __device__ cudarc::u64 num_threads() const { return size(); }
  __device__ cudarc::u64 thread_rank() const {
    return lanes.warp.mask ? lanes.thread_rank() : thread_block::thread_rank();
  }
  // This thread's run of `count` ranks.
  __device__ coalesced_group tile(unsigned count) const {
    unsigned left = lanes.warp.mask ? lanes.warp.mask : ~0u, mask = 0;
    unsigned own = thread_rank() % 32 / count;
    for (unsigned rank = 0; left; left &= left - 1)
      mask |= rank++ / count == own ? left & -left : 0;
    return {mask, unsigned(thread_rank() / count),
            unsigned((size() + count - 1) / count)};
  }
};

CUDARC_DEFINE(thread_block, this_thread_block, (), {})
CUDARC_DEFINE(grid_group, this_grid, (), {})
CUDARC_DEFINE(thread_block_tile<1>, this_thread, (),
              {thread_block::thread_rank(), thread_block::size()})
#ifdef HIP_CPU_WAVE_SIZE
CUDARC_DEFINE(coalesced_group, coalesced_threads, (HIP_CPU_LINE),
              {cudarc::own((__activemask)(line)), 0, 1})
#else
CUDARC_DEFINE(coalesced_group, coalesced_threads, (), {__activemask(), 0, 1})
#endif

template <unsigned Size_, class Parent_>
__device__ thread_block_tile<Size_, Parent_>
tiled_partition(const Parent_ &parent) {
  return {{parent.thread_rank() / Size_, (parent.size() + Size_ - 1) / Size_}};
}
template <class Parent_>
__device__ coalesced_group tiled_partition(const Parent_ &parent,
                                           unsigned size) {
  if (size > 32)
    __trap();
  return thread_group(parent).tile(size);
}
template <class Parent_, class Label_>
__device__ coalesced_group labeled_partition(const Parent_ &parent,
                                             Label_ label) {
  unsigned mask = parent.warp.matching(label), first = mask & -mask;
  unsigned firsts = parent.warp.ballot(first == 1u << cudarc::lane());
  return {mask, unsigned(__popc(firsts & (first - 1))),
          unsigned(__popc(firsts))};
}
template <class Parent_>
__device__ coalesced_group binary_partition(const Parent_ &parent, bool side) {
  unsigned mask = parent.warp.ballot(side);
  bool is_whole = mask == 0 || mask == parent.warp.mask;
  return {side ? mask : parent.warp.mask ^ mask, side && !is_whole,
          2u - is_whole};
}

template <class Group_> __device__ void sync(const Group_ &group) {
  group.sync();
}
template <class Group_> __device__ auto thread_rank(const Group_ &group) {
  return group.thread_rank();
}
template <class Group_> __device__ auto group_size(const Group_ &group) {
  return group.size();
}

#define CUDARC_COMBINE(name, ...)                                              \
  template <class Type_> struct name {                                         \
    __device__ Type_ operator()(Type_ a, Type_ b) const {                      \
      return __VA_ARGS__;                                                      \
    }                                                                          \
  };
CUDARC_COMBINE(plus, a + b)
CUDARC_COMBINE(less, b < a ? b : a)
CUDARC_COMBINE(greater, a < b ? b : a)
CUDARC_COMBINE(bit_and, (a) & (b))
CUDARC_COMBINE(bit_or, a | b)
CUDARC_COMBINE(bit_xor, a ^ b)

template <class Group_, class Type_, class Combine_ = plus<Type_>>
__device__ Type_ inclusive_scan(const Group_ &group, Type_ value,
                                Combine_ combine = {}) {
  for (unsigned by = 1; by < group.size(); by *= 2) {
    Type_ earlier = group.shfl_up(value, by);
    if (by <= group.thread_rank())
      value = combine(value, earlier);
  }
  return value;
}
template <class Group_, class Type_, class Combine_ = plus<Type_>>
__device__ Type_ exclusive_scan(const Group_ &group, Type_ value,
                                Combine_ combine = {}) {
  value = group.shfl_up(inclusive_scan(group, value, combine), 1);
  return group.thread_rank() ? value : Type_{};
}
template <class Group_, class Type_, class Combine_>
__device__ Type_ reduce(const Group_ &group, Type_ value, Combine_ combine) {
  if constexpr (__is_same(Group_, coalesced_group))
    return group.shfl(inclusive_scan(group, value, combine), group.size() - 1);
  else
    for (unsigned bit = group.size() / 2; bit; bit /= 2)
      value = combine(value, group.shfl_xor(value, bit));
  return value;
}

template <class Group_, class Function_, class... Arguments_>
__device__ void invoke_one(const Group_ &group, Function_ &&f,
                           Arguments_ &&...arguments) {
  if (group.thread_rank() == 0)
    f(static_cast<Arguments_ &&>(arguments)...);
}
template <class Group_, class Function_, class... Arguments_>
__device__ auto invoke_one_broadcast(const Group_ &group, Function_ &&f,
                                     Arguments_ &&...arguments) {
  decltype(f(static_cast<Arguments_ &&>(arguments)...)) result{};
  if (group.thread_rank() == 0)
    result = f(static_cast<Arguments_ &&>(arguments)...);
  return group.shfl(result, 0);
}

// The copy is done at once, so waiting for it is a barrier.
template <class Group_, class Type_>
__device__ void memcpy_async(const Group_ &group, Type_ *to, const Type_ *from,
                             size_t bytes) {
  for (size_t at = group.thread_rank() * sizeof *to; at < bytes;
       at += group.size() * sizeof *to)
    if (bytes - at >= sizeof *to)
      to[at / sizeof *to] = from[at / sizeof *to];
    else
      __builtin_memcpy((char *)to + at, (const char *)from + at, bytes - at);
}
template <class Group_, class Type_>
__device__ void memcpy_async(const Group_ &group, Type_ *to, size_t limit,
                             const Type_ *from, size_t count) {
  memcpy_async(group, to, from, (count < limit ? count : limit) * sizeof *to);
}
template <class Group_> __device__ void wait(const Group_ &group) {
  group.sync();
}
template <unsigned, class Group_>
__device__ void wait_prior(const Group_ &group) {
  group.sync();
}
} // namespace cooperative_groups
