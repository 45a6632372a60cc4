// What Clang's host code expects of HIP's runtime, with no link to it.
//
// That code registers its kernels before `main`, when the program has not
// chosen a ROCm. So the calls are kept, and made when the library is first
// used.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// These are in the port, which a crate of kernels alone does not link.
__attribute__((weak)) void rocm_cudarc_fail(const char *reason);
__attribute__((weak)) void *rocm_cudarc_function(const char *name);
__attribute__((weak)) _Bool rocm_cudarc_runs(const char *targets, int device);

// ROCm's own libraries have to find HIP's functions of these names.
#pragma GCC visibility push(hidden)

enum { NO_DEVICE = 100, MAX_NESTING = 16 };

__thread int cudaforge_last_error;

// Makes the program's next call of the port an error.
void cudaforge_fail(const char *function, const char *reason, int status) {
  char message[2048];
  snprintf(message, sizeof message, "%s failed: %s", function, reason);
  if (!rocm_cudarc_fail) {
    fprintf(stderr, "%s\n", message);
    abort();
  }
  cudaforge_last_error = status;
  rocm_cudarc_fail(message);
}

static void *find(const char *name) {
  if (!rocm_cudarc_function)
    cudaforge_fail(name, "the program does not use cudarc", NO_DEVICE);
  return rocm_cudarc_function(name);
}

// A file's device code, or one of its kernels or variables.
typedef struct Entry {
  struct Entry *next, *file;
  enum { CODE, KERNEL, VARIABLE } kind;
  void *address, **handle;
  char *name;
  size_t size;
  int is_extern, is_constant;
} Entry;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Entry *_Atomic pending;
static Entry *last;

static Entry *keep(Entry entry) {
  Entry *kept = malloc(sizeof entry);
  if (!kept)
    abort();
  *kept = entry;
  pthread_mutex_lock(&lock);
  if (pending)
    last->next = kept;
  else
    pending = kept;
  last = kept;
  pthread_mutex_unlock(&lock);
  return kept;
}

Entry *__hipRegisterFatBinary(void *code) {
  return keep((Entry){.kind = CODE, .address = code});
}
void __hipRegisterFunction(Entry *file, void *stub, char *name) {
  keep((Entry){.kind = KERNEL, .file = file, .address = stub, .name = name});
}
void __hipRegisterVar(Entry *file, void *shadow, char *name, char *same_name,
                      int is_extern, size_t size, int is_constant) {
  keep((Entry){NULL, file, VARIABLE, shadow, NULL, name, size, is_extern,
               is_constant});
}
// This comes at exit, when HIP may have gone.
void __hipUnregisterFatBinary(Entry *file) {}

static void register_pending(void) {
  void **(*code)(void *) = find("__hipRegisterFatBinary");
  void (*kernel)(void **, void *, char *, char *, int, void *, void *, void *,
                 void *, void *) = find("__hipRegisterFunction");
  void (*variable)(void **, void *, char *, char *, int, size_t, int, int) =
      find("__hipRegisterVar");
  pthread_mutex_lock(&lock);
  for (Entry *it; code && kernel && variable && (it = pending);
       pending = it->next)
    if (it->kind == CODE)
      it->handle = code(it->address);
    else if (it->kind == KERNEL)
      kernel(it->file->handle, it->address, it->name, it->name, -1, 0, 0, 0, 0,
             0);
    else
      variable(it->file->handle, it->address, it->name, it->name, it->is_extern,
               it->size, it->is_constant, 0);
  pthread_mutex_unlock(&lock);
}

// Whether the library's kernels can run on a stream. Null stands for the
// current device.
static int can_run(void *stream) {
  static __thread int (*device_of)(void *), known = -1;
  if (!device_of && !(device_of = find("hipGetStreamDeviceId")))
    return 0;
  int device = device_of(stream);
  if ((device < 0 || device != known) && !rocm_cudarc_runs(TARGETS, device))
    return 0;
  known = device;
  if (pending)
    register_pending();
  return 1;
}

// A function of HIP's, or null if it cannot be called.
void *cudaforge_function(const char *name) {
  int needs_code = strstr(name, "Symbol") || strstr(name, "Occupancy");
  return needs_code && !can_run(NULL) ? NULL : find(name);
}

typedef struct {
  unsigned x, y, z;
} Size;

// What is between <<< and >>>. An argument of a launch may itself launch.
static __thread struct {
  Size grid, block;
  size_t shared;
  void *stream;
} launches[MAX_NESTING];
static __thread int depth;

int __hipPushCallConfiguration(Size grid, Size block, size_t shared,
                               void *stream) {
  if (depth == MAX_NESTING)
    return cudaforge_fail("a launch", "launches nest too deeply", 1), 1;
  launches[depth++] = (__typeof__(*launches)){grid, block, shared, stream};
  return 0;
}
int __hipPopCallConfiguration(Size *grid, Size *block, size_t *shared,
                              void **stream) {
  depth--;
  *grid = launches[depth].grid, *block = launches[depth].block;
  *shared = launches[depth].shared, *stream = launches[depth].stream;
  return 0;
}

// Few libraries check a launch, so the port reports its failure too.
int hipLaunchKernel(void *stub, Size grid, Size block, void **arguments,
                    size_t shared, void *stream) {
  static __thread int (*launch)(void *, Size, Size, void **, size_t, void *);
  if (!can_run(stream) || (!launch && !(launch = find("hipLaunchKernel"))))
    return cudaforge_last_error = NO_DEVICE;
  int status = launch(stub, grid, block, arguments, shared, stream);
  // CUDA refuses an empty grid too, and there is no result to miss.
  if (status && !(grid.x && grid.y && grid.z))
    return cudaforge_last_error = status;
  if (status) {
    const char *(*describe)(int) = find("hipGetErrorString");
    cudaforge_fail("a library's launch",
                   describe ? describe(status) : "HIP refused it", status);
  }
  return status;
}
