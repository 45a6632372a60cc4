// The part of a set that one thread holds in registers: PIECES pieces of WIDTH
// neighbouring elements. A set's elements lie along RANK axes.

namespace rocm::nn {

struct Axis {
  Divisor length;
  U64 stride;
};

// Where an index into COUNT axes, the fastest first, lies in memory.
template <int COUNT> DEVICE U32 offset(const Axis *axes, U32 index) {
  U32 sum = 0;
  UNROLL for (int i = 0; i + 1 < COUNT; ++i) {
    sum += peel(index, axes[i].length) * U32(axes[i].stride);
  }
  return sum + index * U32(axes[COUNT - 1].stride);
}

// Its number, and the offset of its first element.
struct Set {
  U32 index, start;
};

using Piece = Pack<T, WIDTH>;

struct Chunk {
  // Its pieces are first, first + step, and so on, as far as they are below
  // end.
  U32 first, step, end;
  Piece x[PIECES], dy[PIECES];
};

// It is number `piece * WIDTH + within` of its set.
struct Element {
  F32 x, dy;
  U32 piece;
  int within;
};

DEVICE bool has(const Chunk &chunk, int i) {
  return chunk.first + i * chunk.step < chunk.end;
}

// A piece past the end repeats the first, so that no load waits for a branch.
DEVICE U32 piece_of(const Chunk &chunk, int i) {
  return chunk.first + (has(chunk, i) ? i * chunk.step : 0);
}

DEVICE Element element(const Chunk &chunk, int i, int within) {
  return {value(chunk.x[i].at[within]), value(chunk.dy[i].at[within]),
          piece_of(chunk, i), within};
}

template <class Visit> DEVICE void each(const Chunk &chunk, Visit visit) {
  UNROLL for (int i = 0; i < PIECES; ++i) {
    if (has(chunk, i)) {
      UNROLL for (int j = 0; j < WIDTH; ++j) visit(element(chunk, i, j));
    }
  }
}

template <class R> struct Pair {
  R first, second;
};

template <class R> DEVICE Pair<R> pair(R first, R second) {
  return {first, second};
}

template <class R, class Terms>
DEVICE Pair<R> sums_in(const Chunk &chunk, Terms terms) {
  Pair<R> total = {0, 0};
  UNROLL for (int i = 0; i < PIECES; ++i) {
    // There is no branch here, so what the terms load is all in flight at once.
    Pair<R> more = total;
    UNROLL for (int j = 0; j < WIDTH; ++j) {
      const Element e = element(chunk, i, j);
      const Pair<R> term = terms(R(e.x), R(e.dy), e);
      more = {more.first + term.first, more.second + term.second};
    }
    total.first = has(chunk, i) ? +more.first : +total.first;
    total.second = has(chunk, i) ? +more.second : +total.second;
  }
  return total;
}

// The sums of `terms(x, dy, element)`. They are taken in F32, and again in F64
// if they overflow or the second is below `least`.
template <class Terms>
DEVICE Pair<F64> sums(const Chunk &chunk, Terms terms, F32 least = 0) {
  const Pair<F32> quick = sums_in<F32>(chunk, terms);
  if (is_finite(quick.first + quick.second) && Abs(quick.second) >= least)
    return {quick.first, quick.second};
  return sums_in<F64>(chunk, terms);
}

// A sum of squares above this has lost nothing to underflow.
constexpr F32 LEAST_SQUARES = 1e-30f;

// What a layer does unless it says otherwise: it reads x, gathers two sums, and
// writes out.
struct Summing {
  static constexpr bool READS_DY = false, GATHERS = true, APPLIES = true;
  using State = Pair<F64>;
  DEVICE State identity() { return {0, 0}; }
  DEVICE State combine(State a, State b) {
    return {a.first + b.first, a.second + b.second};
  }
};

} // namespace rocm::nn
