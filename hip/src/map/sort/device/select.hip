// The kernel that finds the first few keys of long rows. A block reads a part
// of a row once, and collects the entries that pass a bound: an entry that at
// least `kept` others do not come after. The entries are collected in any
// order and then sorted, so the result does not depend on the order of threads.

namespace rocm {

using Entry = EntryFor<false>::Type;
constexpr U32 CAPACITY = THREADS * ITEMS;
constexpr U32 LOADS = ITEMS / 2, STEP = THREADS * LOADS;

struct Arguments {
  Operands all;
  Task task;
  // Each part has `part_length` keys, and the last also has those left over.
  U64 parts, part_length;
};

struct Shared {
  Entry entries[CAPACITY], minima[THREADS], bound;
  U32 count;
};

DEVICE void sort_collected(Shared &shared, U32 count) {
  const U32 lane = threadIdx.x, lanes = (count + ITEMS - 1) / ITEMS;
  Entry own[ITEMS];
  if (lane < lanes) {
    UNROLL for (U32 i = 0; i < ITEMS; ++i) {
      const U32 at = lane * ITEMS + i;
      own[i] = pick(at < count, shared.entries[at], padding<Entry>());
    }
  }
  sort_entries(own, shared.entries, lane, lanes, lane < lanes);
}

// The `kept`-th least of the threads' entries. More than `kept` are no padding.
DEVICE Entry bound_from_minima(Shared &shared, Entry least, U32 kept) {
  shared.minima[threadIdx.x] = least;
  __syncthreads();
  U32 before = 0;
  _Pragma("unroll 8") for (U32 other = 0; other < THREADS; ++other) {
    before += Entry::less(shared.minima[other], least);
  }
  if (before == kept - 1)
    shared.bound = least;
  __syncthreads();
  return shared.bound;
}

// Leaves the first `kept` entries of a part, in order, in `shared.entries`.
DEVICE void select_part(const Operands &all, const Task &task, U64 row,
                        U64 first, U32 length, Shared &shared) {
  const U32 thread = threadIdx.x, kept = task.kept;
  const Offsets at = row_at(all, row);
  Entry bound = Entry::of(LAST, length);
  if (thread == 0)
    shared.count = 0;

  Key keys[LOADS];
  const auto read = [&](U32 start) {
    if (start + STEP <= length) {
      UNROLL for (U32 i = 0; i < LOADS; ++i) {
        keys[i] = key_at(all, at, first + start + thread + i * THREADS);
      }
    } else if (start < length) {
      UNROLL for (U32 i = 0; i < LOADS; ++i) {
        const U32 position = Min(start + thread + i * THREADS, length - 1);
        keys[i] = key_at(all, at, first + position);
      }
    }
  };
  read(0);

  for (U32 start = 0;; start += STEP) {
    const bool done = start >= length;
    Entry seen[LOADS], least = padding<Entry>();
    UNROLL for (U32 i = 0; i < LOADS; ++i) {
      const U32 position = start + thread + i * THREADS;
      seen[i] = Entry::of(rank_of(task.order, keys[i]), position);
    }
    if (start + STEP > length) {
      UNROLL for (U32 i = 0; i < LOADS; ++i) {
        const bool inside = Entry::position(seen[i]) < length;
        seen[i] = pick(inside, seen[i], padding<Entry>());
      }
    }
    // The next keys arrive while these are dealt with.
    read(start + STEP);
    UNROLL for (U32 i = 0; i < LOADS; ++i) least = lesser(least, seen[i]);

    const U32 finders = __syncthreads_count(!Entry::less(bound, least));
    const U32 count = shared.count;
    if (done || count + finders * LOADS > CAPACITY) {
      sort_collected(shared, count);
      if (done)
        return;
      bound = lesser(bound, shared.entries[kept - 1]);
      if (thread == 0)
        shared.count = kept;
    }
    // Most of the keys that pass are needless, so a better bound pays.
    if (finders > 2 * kept)
      bound = lesser(bound, bound_from_minima(shared, least, kept));
    __syncthreads();

    if (!Entry::less(bound, least)) {
      U32 found = 0;
      UNROLL for (U32 i = 0; i < LOADS; ++i) {
        found += !Entry::less(bound, seen[i]);
      }
      U32 slot = atomicAdd(&shared.count, found);
      UNROLL for (U32 i = 0; i < LOADS; ++i) {
        if (!Entry::less(bound, seen[i]))
          shared.entries[slot++] = seen[i];
      }
    }
  }
}

} // namespace rocm

extern "C" __global__ void __launch_bounds__(rocm::THREADS)
    run(const rocm::Arguments arguments) {
  using namespace rocm;
  __shared__ Shared shared;
  const Task &task = arguments.task;
  const U64 parts = arguments.parts;
  for (U64 job = blockIdx.x; job < task.rows * parts; job += gridDim.x) {
    // Rows are cut only if they are few or have 2^30 keys, so the parts are
    // few.
    const U64 row = parts == 1 ? job : U32(job) / U32(parts);
    const U64 part = job - row * parts;
    const U64 first = part * arguments.part_length;
    const U32 length =
        part + 1 < parts ? arguments.part_length : task.length - first;
    select_part(arguments.all, task, row, first, length, shared);
    for (U32 i = threadIdx.x; i < task.kept; i += THREADS) {
      const Entry entry = shared.entries[i];
      emit(arguments.all, task, job * task.kept + i, row,
           first + Entry::position(entry), Entry::rank(entry));
    }
  }
}
