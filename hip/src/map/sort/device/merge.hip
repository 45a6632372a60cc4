// A merge sort in shared memory, in which each thread holds ITEMS entries.
// ITEMS is odd, so that neighbouring threads store to different banks.

namespace rocm {

// An entry is a rank and the position of its key. No two entries of a row are
// equal, so any sort of them is a stable sort of the keys.
template <class Rank> struct alignas(2 * sizeof(Rank)) WideEntry {
  U32 low;
  Rank high;

  DEVICE WideEntry of(Key rank, U32 position) { return {position, rank}; }
  DEVICE Key rank(WideEntry a) { return Key(a.high); }
  DEVICE U32 position(WideEntry a) { return a.low; }
  DEVICE WideEntry pick(bool first, WideEntry a, WideEntry b) {
    return {first ? a.low : b.low, first ? a.high : b.high};
  }
  DEVICE bool less(WideEntry a, WideEntry b) {
    if constexpr (sizeof(Rank) == 4)
      return (U64(a.high) << 32 | a.low) < (U64(b.high) << 32 | b.low);
    else
      return (a.high < b.high) | ((a.high == b.high) & (a.low < b.low));
  }
};

// The entry for ranks and positions of at most 16 bits.
struct NarrowEntry {
  U32 bits;

  DEVICE NarrowEntry of(Key rank, U32 position) {
    return {U32(rank) << 16 | U16(position)};
  }
  DEVICE Key rank(NarrowEntry a) { return Key(a.bits >> 16); }
  DEVICE U32 position(NarrowEntry a) { return U16(a.bits); }
  DEVICE NarrowEntry pick(bool first, NarrowEntry a, NarrowEntry b) {
    return {first ? a.bits : b.bits};
  }
  DEVICE bool less(NarrowEntry a, NarrowEntry b) { return a.bits < b.bits; }
};

template <bool NARROW> struct EntryFor {
  using Type = WideEntry<OfSize<KEY_BYTES == 8 ? 8 : 4>::Type>;
};
template <> struct EntryFor<true> {
  using Type = NarrowEntry;
};

// Comes after the entry of every key.
template <class Entry> DEVICE Entry padding() { return Entry::of(LAST, ~0u); }

template <class Entry> DEVICE Entry pick(bool first, Entry a, Entry b) {
  return Entry::pick(first, a, b);
}

template <class Entry> DEVICE Entry lesser(Entry a, Entry b) {
  return pick(Entry::less(a, b), a, b);
}

// Batcher's odd-even network, from the layer that compares entries GAP apart
// while it merges runs of RUN.
template <int RUN = 1, int GAP = 1, class Entry>
DEVICE void sort_registers(Entry (&own)[ITEMS]) {
  UNROLL for (int i = GAP % RUN; i + GAP < ITEMS; ++i) {
    if ((i - GAP % RUN) / GAP % 2 == 0 &&
        i / (2 * RUN) == (i + GAP) / (2 * RUN)) {
      const Entry a = own[i], b = own[i + GAP];
      const bool in_order = Entry::less(a, b);
      own[i] = pick(in_order, a, b), own[i + GAP] = pick(in_order, b, a);
    }
  }
  if constexpr (GAP > 1)
    sort_registers<RUN, GAP / 2>(own);
  else if constexpr (2 * RUN < ITEMS)
    sort_registers<2 * RUN, 2 * RUN>(own);
}

// Takes the ITEMS entries that follow the `skip` least of two runs. The first
// `left` of the `count` entries ascend, and the others descend. The two cursors
// therefore move towards each other, and need no check for the end of a run.
template <class Entry>
DEVICE void merge(const Entry *runs, U32 left, U32 count, U32 skip,
                  Entry (&own)[ITEMS]) {
  const U32 apart = count - skip;
  U32 low = Max(I32(left - apart), 0), high = Min(left, skip);
  while (low < high) {
    const U32 middle = (low + high) / 2;
    if (Entry::less(runs[middle], runs[middle + apart]))
      low = middle + 1;
    else
      high = middle;
  }
  const Entry *up = runs + low, *down = up + apart - 1;
  Entry a = *up, b = *down;
  UNROLL for (int i = 0; i + 1 < ITEMS; ++i) {
    const bool first = Entry::less(a, b);
    own[i] = pick(first, a, b);
    const Entry next = *(first ? ++up : --down);
    a = pick(first, next, a), b = pick(first, b, next);
  }
  own[ITEMS - 1] = lesser(a, b);
}

// Sorts the entries of `lanes` threads into `row`. The whole block calls this,
// with the same `lanes`. It has a barrier before it first writes `row`, and
// another at its end.
template <class Entry>
DEVICE void sort_entries(Entry (&own)[ITEMS], Entry *row, U32 lane, U32 lanes,
                         bool active) {
  if (active)
    sort_registers(own);
  for (U32 width = 1;; width *= 2) {
    const U32 first = lane & ~(2 * width - 1);
    const U32 middle = Min(first + width, lanes);
    const U32 end = Min(first + 2 * width, lanes);
    __syncthreads();
    if (active) {
      const bool ascends = lane < middle;
      const U32 at = ascends ? lane * ITEMS : (middle + end - lane) * ITEMS - 1;
      const int step = ascends ? 1 : -1;
      UNROLL for (int i = 0; i < ITEMS; ++i) row[at + i * step] = own[i];
    }
    __syncthreads();
    if (width >= lanes)
      return;
    if (active)
      merge(row + first * ITEMS, (middle - first) * ITEMS,
            (end - first) * ITEMS, (lane - first) * ITEMS, own);
  }
}

// Sorts `rows` rows of `length` keys, and keeps the first `kept` of each.
struct Task {
  Order order;
  U64 rows, length, kept;
  // Dense rows, of which each may be null. Null `values` stand for positions.
  Key *sorted_keys;
  const void *values;
  void *sorted_values;
  // Whether a value has 64 bits, and not 32.
  U64 wide;
};

// Stores the element at `position` of `row` as result number `at`.
DEVICE void emit(const Operands &all, const Task &task, U64 at, U64 row,
                 U64 position, Key rank) {
  if (task.sorted_keys)
    task.sorted_keys[at] = has_one_key(rank)
                               ? key_of(task.order, rank)
                               : key_at(all, row_at(all, row), position);
  if (!task.sorted_values)
    return;
  const U64 from = row * task.length + position;
  if (task.wide)
    static_cast<U64 *>(task.sorted_values)[at] =
        task.values ? static_cast<const U64 *>(task.values)[from] : position;
  else
    static_cast<U32 *>(task.sorted_values)[at] =
        static_cast<const U32 *>(task.values)[from];
}

} // namespace rocm
