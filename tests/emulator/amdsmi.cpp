// AMD SMI's readings of the first GPU.
#include "case.h"

#include <amd_smi/amdsmi.h>

amdsmi_processor_handle first_gpu() {
  amdsmi_socket_handle socket;
  amdsmi_processor_handle gpu;
  uint32_t count = 1;
  OK(amdsmi_init(AMDSMI_INIT_AMD_GPUS));
  OK(amdsmi_get_socket_handles(&count, &socket));
  OK(amdsmi_get_processor_handles(socket, &count, &gpu));
  return gpu;
}

void memory_in_use() {
  amdsmi_processor_handle gpu = first_gpu();
  uint64_t used, total;
  OK(amdsmi_get_gpu_memory_total(gpu, AMDSMI_MEM_TYPE_VRAM, &total));
  OK(amdsmi_get_gpu_memory_usage(gpu, AMDSMI_MEM_TYPE_VRAM, &used));
  expect(std::vector{used}, std::vector{std::min(used, total)}, 0);
}

int main(int argc, char **argv) {
  return run(argc, argv, {{"memory_in_use", memory_in_use}});
}
