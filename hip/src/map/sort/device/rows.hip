// The kernel for rows that fit in shared memory. A block takes as many rows at
// a time as it has threads for.

namespace rocm {

using Entry = EntryFor<KEY_BYTES <= 2>::Type;

struct Arguments {
  Operands all;
  Task task;
};

DEVICE void sort_rows(const Operands &all, const Task &task, Entry *entries) {
  const U32 thread = threadIdx.x, length = task.length, kept = task.kept;
  const U32 lanes = (length + ITEMS - 1) / ITEMS, together = THREADS / lanes;
  const U32 own_row = thread / lanes, lane = thread % lanes;

  for (U64 first = U64(blockIdx.x) * together; first < task.rows;
       first += U64(gridDim.x) * together) {
    const U32 rows = Min(U64(together), task.rows - first);
    Entry own[ITEMS];
    if (own_row < rows) {
      const Offsets at = row_at(all, first + own_row);
      Key keys[ITEMS];
      UNROLL for (U32 i = 0; i < ITEMS; ++i) {
        keys[i] = key_at(all, at, Min(lane + i * lanes, length - 1));
      }
      UNROLL for (U32 i = 0; i < ITEMS; ++i) {
        const U32 position = lane + i * lanes;
        const Entry entry = Entry::of(rank_of(task.order, keys[i]), position);
        own[i] = pick(position < length, entry, padding<Entry>());
      }
    }
    sort_entries(own, entries + own_row * lanes * ITEMS, lane, lanes,
                 own_row < rows);

    U32 row = thread / kept, column = thread % kept;
    for (U32 result = thread; row < rows; result += THREADS) {
      const Entry entry = entries[row * lanes * ITEMS + column];
      emit(all, task, first * kept + result, first + row,
           Entry::position(entry), Entry::rank(entry));
      row += THREADS / kept, column += THREADS % kept;
      if (column >= kept)
        row += 1, column -= kept;
    }
  }
}

} // namespace rocm

extern "C" __global__ void __launch_bounds__(rocm::THREADS)
    run(const rocm::Arguments arguments) {
  __shared__ rocm::Entry entries[rocm::THREADS * rocm::ITEMS];
  rocm::sort_rows(arguments.all, arguments.task, entries);
}
