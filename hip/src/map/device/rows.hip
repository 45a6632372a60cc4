// The kernel of a map over rows.
//
// A group of LANES threads holds a tile of a row in registers. A row of one
// tile is read once. A longer one is SPLIT, and has two more launches for each
// collective. In the first, each tile runs as far as that collective and saves
// its total. The second turns the totals into carries. So no block ever waits
// for another, and the order of operations is fixed.

namespace rocm {

constexpr int ELEMENTS = ITEMS * WIDTH;
using Lanes = Group<LANES, ACROSS ? THREADS / LANES : 1>;

// The passes count the collectives. SPLIT rows have under 2^32 tiles in all.
// Each lane of a carry takes 2^share neighbouring tiles of a row.
struct Schedule {
  U64 rows, pieces, tiles, jobs, collectives, pass, carrying, share;
  U64 *partials;
};

struct Arguments {
  Operands all;
  Schedule schedule;
};

struct Tile {
  const Schedule &plan;
  U64 row;
  Offsets start;
  // Which of the row's tiles it is, and its last piece, from its first.
  U32 number;
  I32 last;
  Bool is_full;
  // A block's spare groups repeat the last row, and write nothing.
  Bool is_spare, is_last_pass;
};

// Near lanes hold neighbouring pieces, and a set of them one stretch.
DEVICE I32 piece_of(int item) {
  constexpr U32 NEAR = Lanes::NEAR;
  return Lanes::lane() / NEAR * (ITEMS * NEAR) + Lanes::near_lane() +
         item * NEAR;
}

// Moves to an item's piece, or if CLAMP to the tile's last one where that is
// earlier. Gives its number of elements. Along one axis the items are constant
// steps from the first.
template <Bool CLAMP = false>
DEVICE U32 enter(const Operands &all, const Tile &tile, int item, Offsets &at) {
  const U64 first = U64(tile.number) * (LANES * ITEMS) + U32(piece_of(0));
  I32 step = item * Lanes::NEAR;
  if (CLAMP && !tile.is_full)
    step = Min(step, tile.last - piece_of(0));
  at = tile.start;
  U64 remaining =
      seek<0, RANK, WIDTH>(all, at, RANK == 1 ? first : first + step);
  if (RANK == 1) {
    advance(all, at, 0, I64(step) * WIDTH);
    remaining -= I64(step) * WIDTH;
  }
  return RAGGED && !tile.is_full && remaining < WIDTH ? U32(remaining) : WIDTH;
}

// How many of an item's elements exist.
DEVICE int live_in(const Operands &all, const Tile &tile, int item) {
  Offsets at;
  const Bool is_past = !tile.is_full && piece_of(item) > tile.last;
  return tile.is_spare || is_past ? 0 : enter(all, tile, item, at);
}

// Elements that do not exist repeat others, so that no load needs a branch.
template <Access ACCESS, Bool FIXED, class T>
DEVICE void load_tile(const Operands &all, const Tile &tile, int slot,
                      int layout, Pack<T, WIDTH> (&packs)[ITEMS]) {
  Offsets at[ITEMS];
  U32 sizes[ITEMS];
  Bool is_whole = true;
  UNROLL for (int item = 0; item < ITEMS; ++item) {
    sizes[item] = enter<ACCESS != Counted>(all, tile, item, at[item]);
    is_whole &= sizes[item] == WIDTH;
  }
  if (FIXED || ACCESS == Counted || is_whole) {
    UNROLL for (int item = 0; item < ITEMS; ++item) packs[item] =
        load<T, WIDTH, ACCESS>(all, at[item], slot, layout);
    return;
  }
  UNROLL for (int element = 0; element < ELEMENTS; ++element) {
    const U32 item = element / WIDTH, i = element % WIDTH;
    Offsets one = at[item];
    advance(all, one, 0, Min(i, sizes[item] - 1));
    packs[item].at[i] = load<T, 1, ACCESS>(all, one, slot, layout).at[0];
  }
}

template <Access ACCESS, Bool FIXED, class T>
DEVICE void store_tile(const Operands &all, const Tile &tile, int slot,
                       int layout, const Pack<T, WIDTH> (&packs)[ITEMS]) {
  if constexpr (FIXED) {
    if (!tile.is_spare && tile.number == 0 && Lanes::lane() == 0)
      store<Strided>(all, tile.start, slot, layout, Pack<T, 1>{packs[0].at[0]});
    return;
  }
  UNROLL for (int item = 0; item < ITEMS; ++item) {
    Offsets at;
    enter(all, tile, item, at);
    const int size = live_in(all, tile, item);
    if (size == WIDTH) {
      store<ACCESS>(all, at, slot, layout, packs[item]);
    } else if (RAGGED) {
      UNROLL for (int i = 0; i < WIDTH - 1; ++i) {
        if (i < size)
          store<Strided>(all, at, slot, layout, Pack<T, 1>{packs[item].at[i]});
        advance(all, at, 0, 1);
      }
    }
  }
}

// A row's states for one collective. The whole row's is first, and the tiles'
// follow in an order that gives neighbouring lanes of a carry neighbouring
// ones.
template <class State>
DEVICE State *partials(const Schedule &plan, U64 pass, U64 row) {
  const U64 first =
      (pass * plan.rows + row) * ((U64(CARRY_LANES) << plan.share) + 1);
  return reinterpret_cast<State *>(plan.partials + first * STATE_WORDS);
}

DEVICE U64 slot_of(const Schedule &plan, U32 tile) {
  const U32 lane = U32(U64(tile) >> plan.share);
  return 1 + (tile - (U64(lane) << plan.share)) * CARRY_LANES + lane;
}

// The state of the elements of an item that exist.
template <class R, class State>
DEVICE State fold_item(const Operands &all, const Tile &tile,
                       const State (&states)[ELEMENTS], int item) {
  const int size = live_in(all, tile, item);
  State state = states[item * WIDTH];
  UNROLL for (int i = 1; i < WIDTH; ++i) {
    if (!RAGGED || i < size)
      state = R::combine(all, state, states[item * WIDTH + i]);
  }
  return size > 0 ? state : R::identity(all);
}

// Gives the state of the tile's earlier sets of near lanes, and sets `within`
// to that of the set's pieces before each item, and `total` to the tile's.
template <class R, class State>
DEVICE State scan_tile(const Operands &all, const Tile &tile,
                       const State (&states)[ELEMENTS], State (&within)[ITEMS],
                       State &total) {
  UNROLL for (int item = 0; item < ITEMS; ++item) {
    State near = fold_item<R>(all, tile, states, item);
    const State earlier = Lanes::scan_near<R>(all, near);
    within[item] = item == 0 ? earlier : R::combine(all, total, earlier);
    total = item == 0 ? near : R::combine(all, total, near);
  }
  return Lanes::scan_sets<R>(all, total);
}

template <class R, Bool COMMUTES, class State>
DEVICE State total_of(const Operands &all, const Tile &tile,
                      const State (&states)[ELEMENTS]) {
  State total, within[ITEMS];
  if constexpr (COMMUTES) {
    total = fold_item<R>(all, tile, states, 0);
    UNROLL for (int item = 1; item < ITEMS; ++item) total =
        R::combine(all, total, fold_item<R>(all, tile, states, item));
    total = Lanes::reduce_near<R>(all, total);
    Lanes::scan_sets<R>(all, total);
  } else {
    scan_tile<R>(all, tile, states, within, total);
  }
  return total;
}

// Ends the pass of a collective.
template <class R, Bool COMMUTES, class State>
DEVICE void save_total(const Operands &all, const Tile &tile,
                       const State (&states)[ELEMENTS]) {
  const State total = total_of<R, COMMUTES>(all, tile, states);
  if (!tile.is_spare && Lanes::lane() == 0)
    partials<State>(tile.plan, tile.plan.pass,
                    tile.row)[slot_of(tile.plan, tile.number)] = total;
}

// What an earlier pass has found: the state of the row, and of the tiles before
// this one.
template <class State> struct Carried {
  State total, earlier;
};

template <int PASS, class State>
DEVICE Carried<State> carried(const Tile &tile) {
  if constexpr (!SPLIT)
    return {};
  const State *row = partials<State>(tile.plan, PASS, tile.row);
  return {row[0], row[slot_of(tile.plan, tile.number)]};
}

// The collectives replace each element's state by its result, and give the
// row's.

template <class R, int PASS, class State>
DEVICE State reduce(const Operands &all, const Tile &tile,
                    State (&states)[ELEMENTS]) {
  return SPLIT ? carried<PASS, State>(tile).total
               : total_of<R, true>(all, tile, states);
}

template <class R, int PASS, Bool INCLUSIVE, class State>
DEVICE State scan(const Operands &all, const Tile &tile,
                  State (&states)[ELEMENTS]) {
  const auto known = carried<PASS, State>(tile);
  State total, within[ITEMS];
  State earlier = scan_tile<R>(all, tile, states, within, total);
  if (SPLIT)
    earlier = R::combine(all, known.earlier, earlier);
  UNROLL for (int item = 0; item < ITEMS; ++item) {
    State running = R::combine(all, earlier, within[item]);
    UNROLL for (int i = item * WIDTH; i < (item + 1) * WIDTH; ++i) {
      const State next = R::combine(all, running, states[i]);
      states[i] = INCLUSIVE ? next : running;
      running = next;
    }
  }
  return SPLIT ? known.total : total;
}

// A tile is counted in 32 bits.
struct Tally {
  using State = U32;
  DEVICE U32 identity(const Operands &) { return 0; }
  DEVICE U32 combine(const Operands &, U32 a, U32 b) { return a + b; }
};

// Its state is one integer, and its pieces are single elements.
template <class R, int PASS, class State>
DEVICE State count(const Operands &all, const Tile &tile,
                   State (&states)[ITEMS]) {
  const auto known = carried<PASS, State>(tile);
  U32 within[ITEMS], seen = 0;
  UNROLL for (int item = 0; item < ITEMS; ++item) {
    const U32 votes =
        Lanes::votes(live_in(all, tile, item) && states[item].field0);
    within[item] = seen + __popc(votes & Lanes::earlier_voters());
    seen += __popc(votes);
  }
  const U64 earlier = known.earlier.field0 + Lanes::scan_sets<Tally>(all, seen);
  UNROLL for (int item = 0; item < ITEMS; ++item)
      states[item] = {earlier + within[item]};
  return SPLIT ? known.total : State{seen};
}

// Replaces the total of each tile by that of the tiles before it. A row has one
// thread if it has few tiles, and otherwise a block.
template <class R>
DEVICE void carry(const Operands &all, const Schedule &plan, U64 job) {
  using State = typename R::State;
  using Team = Group<CARRY_LANES, 1>;
  constexpr U32 BATCH = sizeof(State) > 16 ? 1 : sizeof(State) > 4 ? 8 : 16;
  const U64 number = job * (THREADS / CARRY_LANES) + Team::place();
  // Only rows of one thread can be spare, and they exchange nothing.
  if (number >= plan.rows)
    return;
  const U64 first = Min(U64(Team::lane()) << plan.share, plan.tiles);
  const U32 count = U32(Min(U64(1) << plan.share, plan.tiles - first));
  State *row = partials<State>(plan, plan.pass, number);
  // Loads come in batches, so that their waits overlap.
  const auto walk = [&](State running, Bool saves) {
    State *own = row + 1 + Team::lane();
    _Pragma("unroll 1") for (U32 done = 0; done < count; done += BATCH) {
      State batch[BATCH];
      UNROLL for (U32 i = 0; i < BATCH; ++i) batch[i] =
          i < count - done ? own[i * CARRY_LANES] : R::identity(all);
      UNROLL for (U32 i = 0; i < BATCH; ++i) {
        if (saves && i < count - done)
          own[i * CARRY_LANES] = running;
        running = R::combine(all, running, batch[i]);
      }
      own += BATCH * CARRY_LANES;
    }
    return running;
  };
  State total = walk(R::identity(all), false);
  const State near = Team::scan_near<R>(all, total);
  walk(R::combine(all, Team::scan_sets<R>(all, total), near), true);
  if (Team::lane() == 0)
    row[0] = total;
}

DEVICE void run_tile(const Operands &all, const Tile &tile);
DEVICE void carry_pass(const Operands &all, const Schedule &plan, U64 job);

DEVICE void tile_pass(const Operands &all, const Schedule &plan, U64 job) {
  // A pass starts with the tiles that the last one has left in the cache.
  if (SPLIT && plan.pass % 2)
    job = plan.jobs - 1 - job;
  const U64 group = SPLIT ? U32(job) / U32(plan.tiles) : job;
  const U32 number = SPLIT ? U32(job) - U32(group) * U32(plan.tiles) : 0;
  const U64 row = group * (THREADS / LANES) + Lanes::place();
  const U64 pieces =
      Min(plan.pieces - U64(number) * (LANES * ITEMS), U64(LANES * ITEMS));
  Tile tile{plan,
            Min(row, plan.rows - 1),
            {},
            number,
            I32(pieces - 1),
            false,
            LANES < THREADS && row >= plan.rows,
            !SPLIT || plan.pass == plan.collectives};
  seek<RANK, KEPT, 1>(all, tile.start, tile.row);
  // Most tiles of a long row are full, and get code of their own with no
  // checks.
  if (SPLIT && ELEMENTS > 1 && (RANK == 1 || !RAGGED) &&
      number + 1 < plan.tiles) {
    tile.is_full = true;
    run_tile(all, tile);
  } else {
    run_tile(all, tile);
  }
}

} // namespace rocm

// A block has one job. A loop over several would keep in registers all that
// they have in common.
extern "C" __global__ void __launch_bounds__(rocm::THREADS)
    run(const rocm::Arguments arguments) {
  const rocm::U64 job = rocm::U64(blockIdx.y) * gridDim.x + blockIdx.x;
  if (job >= arguments.schedule.jobs)
    return;
  if (rocm::SPLIT && arguments.schedule.carrying)
    rocm::carry_pass(arguments.all, arguments.schedule, job);
  else
    rocm::tile_pass(arguments.all, arguments.schedule, job);
}
