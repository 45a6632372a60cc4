// Gaussian elimination with partial pivoting, in an order that runs in
// parallel.
//
// A link is two equations in a left and a right pair of unknowns. At level 0,
// link j is rows 2j and 2j + 1, and its pairs are (x[2j - 1], x[2j]) and
// (x[2j + 1], x[2j + 2]). No other equation has the pair that two neighbouring
// links share, so eliminating it from their four leaves one link, and each
// pivot is the largest of its whole column.
//
// On the way up, a thread merges FAN links into one of the next level, until
// one link is left. On the way down it repeats those merges, and substitutes.

namespace rocm {

constexpr int FAN = sizeof(T) > 8 ? 4 : 8;

// Statuses, from the mildest. ZERO_PIVOT has the pivot's column added to it.
constexpr U64 REGULAR = 0, SUSPECT = 1, ZERO_PIVOT = 2, NOT_FINITE = ~0ull;

// The coefficients of a link, which all right-hand sides share.
struct Link {
  T at[2][4];
  U64 status;
};

// A link's right-hand sides on the way up, and its left pair on the way down.
struct Pair {
  T at[2];
};

// Each right-hand side has a pair for each link, and then the last right pair.
struct Level {
  Link *links;
  Pair *pairs;
  U64 count;
};

struct Arguments {
  Grid<const T> lower, diagonal, upper;
  Grid<T> b;
  U64 order, columns, columns_are_adjacent;
  Level level, next;
  U64 rows_in_link, descends;
  // This solve's status, and the first bad one that the host has not yet read.
  U64 *status, *report;
  U64 marks_failure;
};

// The coefficients of a pair that is being eliminated, of the pair on its left
// and of the pair on its right, and then the right-hand side.
struct Equation {
  T at[7];
};
constexpr int LEFT = 2, RIGHT = 4, SIDE = 6;

DEVICE Pair &pair(const Arguments &all, const Level &level, U64 link,
                  U64 column) {
  return level
      .pairs[all.columns_are_adjacent ? link * all.columns + column
                                      : column * (level.count + 1) + link];
}

// A row past the end is one of the identity.
DEVICE void load_row(const Arguments &all, U64 row, T (&bands)[3]) {
  bands[0] = row > 0 && row < all.order ? at(all.lower, row - 1, 0) : T{};
  bands[1] = row < all.order ? at(all.diagonal, row, 0) : T{1};
  bands[2] = row + 1 < all.order ? at(all.upper, row, 0) : T{};
}

// Gives a link's status. Each row of the matrix is scaled by a power of two,
// so that its largest coefficient is near 1.
DEVICE U64 load_link(const Arguments &all, U64 link, U64 column,
                     Equation (&rows)[2]) {
  U64 status = REGULAR;
  UNROLL for (int i = 0; i < 2; i++) {
    rows[i] = {};
    if (all.rows_in_link > 2) {
      const Link &stored = all.level.links[link];
      UNROLL for (int j = 0; j < 4; j++) rows[i].at[LEFT + j] = stored.at[i][j];
      rows[i].at[SIDE] = pair(all, all.level, link, column).at[i];
      status = stored.status;
      continue;
    }
    const U64 row = 2 * link + i;
    T bands[3];
    load_row(all, row, bands);
    Part size = 0;
    UNROLL for (int j = 0; j < 3; j++) {
      size = Max(size, magnitude(bands[j]));
      status = is_finite(bands[j]) ? status : NOT_FINITE;
    }
    int exponent = 0;
    split(size, &exponent);
    UNROLL for (int j = 0; j < 3; j++) {
      rows[i].at[LEFT + i + j] = scaled(bands[j], 1 - exponent);
    }
    if (row < all.order)
      rows[i].at[SIDE] = scaled(at(all.b, row, column), 1 - exponent);
  }
  return status;
}

// Eliminates the first pair, which is `unknowns`, from `rows`. They
// stand for `span` rows of the matrix, whose roundings could hide a zero pivot.
template <int ROWS>
DEVICE U64 eliminate(Equation (&rows)[ROWS], const U64 (&unknowns)[2],
                     U64 span) {
  const Part noise = Min(Part(4 * span) * EPSILON, Part(0x1p-10));
  U64 status = REGULAR;
  UNROLL for (int k = 0; k < 2; k++) {
    UNROLL for (int i = k + 1; i < ROWS; i++) {
      const bool swaps = magnitude(rows[i].at[k]) > magnitude(rows[k].at[k]);
      UNROLL for (int j = k; j <= SIDE; j++) {
        const T above = rows[k].at[j], below = rows[i].at[j];
        rows[k].at[j] = swaps ? below : above;
        rows[i].at[j] = swaps ? above : below;
      }
    }
    const T pivot = rows[k].at[k];
    if (magnitude(pivot) <= noise)
      status = Max(status, is_zero(pivot) ? ZERO_PIVOT + unknowns[k] : SUSPECT);
    UNROLL for (int i = k + 1; i < ROWS; i++) {
      const T multiplier = Div(rows[i].at[k], pivot);
      UNROLL for (int j = k + 1; j <= SIDE; j++) {
        rows[i].at[j] = Sub(rows[i].at[j], Mul(multiplier, rows[k].at[j]));
      }
    }
  }
  return status;
}

// Moves the terms of a known pair, which start at `first`, to the right-hand
// side.
DEVICE void insert(Equation &row, int first, Pair known) {
  UNROLL for (int j = 0; j < 2; j++) {
    row.at[SIDE] = Sub(row.at[SIDE], Mul(row.at[first + j], known.at[j]));
  }
}

DEVICE Pair substitute(const Equation (&rows)[2]) {
  const T second = Div(rows[1].at[SIDE], rows[1].at[1]);
  const T rest = Sub(rows[0].at[SIDE], Mul(rows[0].at[1], second));
  return {{Div(rest, rows[0].at[0]), second}};
}

// Looks for a zero pivot row by row, in the order of LAPACK's gtsv. That is
// slow, but exact on the usual singular matrices, such as a Laplacian with free
// ends.
DEVICE U64 status_in_order(const Arguments &all) {
  T bands[3];
  load_row(all, 0, bands);
  T pivot = bands[1], beside = bands[2];
  for (U64 row = 1; row < all.order; row++) {
    load_row(all, row, bands);
    if (magnitude(bands[0]) > magnitude(pivot)) {
      const T multiplier = Div(pivot, bands[0]);
      pivot = Sub(beside, Mul(multiplier, bands[1]));
      beside = Neg(Mul(multiplier, bands[2]));
    } else if (is_zero(pivot)) {
      return ZERO_PIVOT + row - 1;
    } else {
      pivot = Sub(bands[1], Mul(Div(bands[0], pivot), beside));
      beside = bands[2];
    }
  }
  return is_zero(pivot) ? ZERO_PIVOT + all.order - 1 : REGULAR;
}

// Solves the last link. Its outer unknowns are not in the matrix, and are zero.
DEVICE void solve_top(const Arguments &all, Equation (&rows)[2], U64 column,
                      U64 status) {
  UNROLL for (int i = 0; i < 2; i++) {
    rows[i].at[0] = rows[i].at[LEFT + 1];
    rows[i].at[1] = rows[i].at[RIGHT];
  }
  status = Max(status, eliminate(rows, {0, all.order - 1}, all.order));
  const Pair ends = substitute(rows);
  pair(all, all.next, 0, column) = {{T{}, ends.at[0]}};
  pair(all, all.next, 1, column) = {{ends.at[1], T{}}};
  if (column > 0)
    return;
  if (status != REGULAR && status != NOT_FINITE) {
    const U64 in_order = status_in_order(all);
    status = in_order != REGULAR || status == SUSPECT ? in_order : status;
  }
  *all.status = status;
  if (*all.report == REGULAR)
    *all.report = status;
}

// Writes what a link's pairs say about the level below, or about the solution.
DEVICE void store(const Arguments &all, U64 link, U64 column, Pair left,
                  Pair right) {
  if (all.rows_in_link > 2) {
    pair(all, all.level, link, column) = left;
    if (link + 1 == all.level.count)
      pair(all, all.level, link + 1, column) = right;
    return;
  }
  const bool failed = *all.status != REGULAR;
  if (failed && !all.marks_failure)
    return;
  const T nan = Mul(T{Part(float_of(0x7FC00000))}, T{1});
  at(all.b, 2 * link, column) = failed ? nan : left.at[1];
  if (2 * link + 1 < all.order)
    at(all.b, 2 * link + 1, column) = failed ? nan : right.at[0];
}

DEVICE void visit(const Arguments &all, U64 group, U64 column) {
  const U64 first = group * FAN;
  Equation merged[2], pivots[FAN][2];
  Pair left = {}, right = {};
  if (all.descends) {
    left = pair(all, all.next, group, column);
    right = pair(all, all.next, group + 1, column);
  }
  U64 status = load_link(all, first, column, merged);
  UNROLL for (int k = 1; k < FAN; k++) {
    if (first + k >= all.level.count)
      continue;
    Equation added[2], rows[4];
    status = Max(status, load_link(all, first + k, column, added));
    UNROLL for (int i = 0; i < 2; i++) {
      const T *a = merged[i].at, *b = added[i].at, none = {};
      rows[i] = {
          {a[RIGHT], a[RIGHT + 1], a[LEFT], a[LEFT + 1], none, none, a[SIDE]}};
      rows[2 + i] = {
          {b[LEFT], b[LEFT + 1], none, none, b[RIGHT], b[RIGHT + 1], b[SIDE]}};
    }
    const U64 unknown = (first + k) * all.rows_in_link;
    status = Max(status, eliminate(rows, {unknown - 1, unknown},
                                   FAN * all.rows_in_link));
    UNROLL for (int i = 0; i < 2; i++) {
      merged[i] = rows[2 + i];
      pivots[k][i] = rows[i];
      insert(pivots[k][i], LEFT, left);
    }
  }

  if (all.descends) {
    UNROLL for (int k = FAN - 1; k > 0; k--) {
      if (first + k >= all.level.count)
        continue;
      UNROLL for (int i = 0; i < 2; i++) insert(pivots[k][i], RIGHT, right);
      const Pair shared = substitute(pivots[k]);
      store(all, first + k, column, shared, right);
      right = shared;
    }
    store(all, first, column, left, right);
  } else if (all.next.count == 1) {
    solve_top(all, merged, column, status);
  } else {
    pair(all, all.next, group,
         column) = {{merged[0].at[SIDE], merged[1].at[SIDE]}};
    if (column > 0)
      return;
    Link &link = all.next.links[group];
    UNROLL for (int j = 0; j < 8; j++) link.at[j / 4][j % 4] =
        merged[j / 4].at[LEFT + j % 4];
    link.status = status;
  }
}

} // namespace rocm

extern "C" __global__ void __launch_bounds__(rocm::BLOCK)
    run(const rocm::Arguments all) {
  using namespace rocm;
  const U64 groups = all.next.count;
  const U64 inner = all.columns_are_adjacent ? all.columns : groups;
  for (U64 job = first_job(); job < groups * all.columns; job += job_step()) {
    const U64 slow = quotient(job, inner), fast = job - slow * inner;
    const bool adjacent = all.columns_are_adjacent;
    visit(all, adjacent ? slow : fast, adjacent ? fast : slow);
  }
}
