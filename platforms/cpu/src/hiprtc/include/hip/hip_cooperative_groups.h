// The cooperative groups of a block and of a grid.
#pragma once
#pragma GCC system_header

namespace cooperative_groups {
struct thread_block {
  void sync() const { __syncthreads(); }
  unsigned size() const { return blockDim.x * blockDim.y * blockDim.z; }
  unsigned num_threads() const { return size(); }
  unsigned thread_rank() const { return hip_cpu::thread_rank(); }
  dim3 group_index() const { return blockIdx; }
  dim3 thread_index() const { return threadIdx; }
};

struct grid_group {
  void sync() const { hip_cpu::wait(hip_cpu::Scope::grid); }
  unsigned size() const {
    return gridDim.x * gridDim.y * gridDim.z * thread_block().size();
  }
  unsigned num_threads() const { return size(); }
  unsigned thread_rank() const {
    unsigned row = blockIdx.z * gridDim.y + blockIdx.y;
    unsigned block = row * gridDim.x + blockIdx.x;
    return block * thread_block().size() + hip_cpu::thread_rank();
  }
};

inline thread_block this_thread_block() { return {}; }
inline grid_group this_grid() { return {}; }
template <class Group> void sync(const Group &group) { group.sync(); }
} // namespace cooperative_groups
