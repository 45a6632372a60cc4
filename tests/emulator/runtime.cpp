// HIP's own calls: copies, the order of streams, and what it tells of memory.
#include "case.h"

#include <chrono>
#include <ctime>
#include <semaphore>
#include <thread>

hipStream_t new_stream() {
  hipStream_t stream;
  OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  return stream;
}

// Copies two columns of three rows.
void pitched_copy() {
  Buffer<char> from({1, 2, 0, 3, 4, 0, 5, 6, 0}), to(6);
  OK(hipMemcpy2DAsync(to.data, 2, from.data, 3, 2, 3, hipMemcpyDefault,
                      new_stream()));
  expect(to.download(), std::vector{1, 2, 3, 4, 5, 6});
}

// Two streams take turns, behind a callback that waits until the host has
// queued them all. With ROC_CPU_WAIT_FOR_SIGNAL=1 the host waits for the
// callback, and without it the streams hang.
void waits_between_streams() {
  static std::binary_semaphore gate(0);
  static bool opened;
  auto pass = [](void *) {
    opened = gate.try_acquire_for(std::chrono::seconds(5));
  };
  Buffer<char> last_turn(1 << 16);
  hipStream_t streams[] = {new_stream(), new_stream()};
  hipEvent_t done;
  OK(hipEventCreateWithFlags(&done, hipEventDisableTiming));
  OK(hipLaunchHostFunc(streams[0], pass, nullptr));
  for (int turn = 0; turn <= 20; ++turn) {
    OK(hipMemsetAsync(last_turn.data, turn, last_turn.len, streams[turn % 2]));
    OK(hipEventRecord(done, streams[turn % 2]));
    OK(hipStreamWaitEvent(streams[1 - turn % 2], done, 0));
  }
  gate.release();
  expect(last_turn.download(), std::vector(last_turn.len, 20));
  expect(std::vector{opened}, std::vector{true});
}

// One thread frees memory, which waits for a stream, while another makes a
// second stream follow that one. With ROC_CPU_WAIT_FOR_SIGNAL=1 both may
// release one timestamp, without a lock. A busy host may hide that.
void waits_on_two_threads() {
  Buffer<char> bytes(1 << 12);
  hipStream_t first = new_stream(), second = new_stream();
  hipEvent_t done;
  OK(hipEventCreateWithFlags(&done, hipEventDisableTiming));
  for (time_t end = time(nullptr) + 50; time(nullptr) < end;) {
    void *pinned;
    OK(hipHostMalloc(&pinned, 16, hipHostMallocDefault));
    OK(hipMemsetAsync(bytes.data, 1, bytes.len, first));
    OK(hipEventRecord(done, first));
    std::jthread other([&] { OK(hipHostFree(pinned)); });
    OK(hipStreamWaitEvent(second, done, 0));
  }
  expect(bytes.download(), std::vector(bytes.len, 1));
}

void export_dma_buf() {
  Buffer<char> buffer(1 << 21);
  int file = -1;
  OK(hipMemGetHandleForAddressRange(&file, buffer.data, buffer.len,
                                    hipMemRangeHandleTypeDmaBufFd, 0));
  expect(std::vector{lseek(file, 0, SEEK_END)}, std::vector{buffer.len}, 0);
}

void free_memory() {
  size_t free, total;
  OK(hipMemGetInfo(&free, &total));
  expect(std::vector{free}, std::vector{std::min(free, total)}, 0);
}

int main(int argc, char **argv) {
  return run(argc, argv,
             {
                 {"export_dma_buf", export_dma_buf},
                 {"free_memory", free_memory},
                 {"pitched_copy", pitched_copy},
                 {"waits_between_streams", waits_between_streams},
                 {"waits_on_two_threads", waits_on_two_threads},
             });
}
