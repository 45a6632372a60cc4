// Quantises or dequantises MX blocks. A thread takes a piece of WIDTH values.
// Wide, Element, WIDTH and QUANTIZE are defined before this.

namespace rocm {

constexpr int THREADS_PER_SCALE = 32 / WIDTH;
constexpr int BITS = Element::BITS;
constexpr int DROPPED = 23 - Element::MANTISSA;
constexpr U32 NAN_SCALE = 0xFF;

struct Arguments {
  Wide *values;
  U8 *elements, *scales;
  U64 columns;
  I64 row_stride, stride;
  U64 pieces_per_row, pieces, packed, round_up;
};

// Where a piece's values start, and how many of them are not padding.
struct Place {
  I64 offset;
  int count;
};

DEVICE Place locate(const Arguments &all, U64 piece) {
  const U64 row =
      piece < all.pieces_per_row ? 0 : quotient(piece, all.pieces_per_row);
  const U64 column = (piece - row * all.pieces_per_row) * WIDTH;
  if (piece >= all.pieces || column >= all.columns)
    return {0, 0};
  return {I64(row) * all.row_stride + I64(column) * all.stride,
          int(Min<U64>(all.columns - column, WIDTH))};
}

// A group is eight elements in BITS bytes, the first in the lowest bits.
template <int N>
DEVICE void store_groups(U8 *elements, U64 piece, const Pack<U64, N> &codes) {
  if constexpr (BITS == 8) {
    reinterpret_cast<Pack<U64, N> *>(elements)[piece] = codes;
  } else if constexpr (BITS == 4) {
    Pack<U32, N> words;
    UNROLL for (int i = 0; i < N; ++i) words.at[i] = U32(codes.at[i]);
    reinterpret_cast<Pack<U32, N> *>(elements)[piece] = words;
  } else {
    static_assert(!QUANTIZE || N % 2 == 0, "two groups fill three words");
    U32 *words = reinterpret_cast<U32 *>(elements) + 3 * N / 2 * piece;
    UNROLL for (int i = 0; i < N; i += 2, words += 3) {
      words[0] = U32(codes.at[i]);
      words[1] = U32(codes.at[i] >> 32 | codes.at[i + 1] << 16);
      words[2] = U32(codes.at[i + 1] >> 16);
    }
  }
}

DEVICE U64 load_group(const U8 *elements, U64 group) {
  if constexpr (BITS == 8) {
    return reinterpret_cast<const U64 *>(elements)[group];
  } else if constexpr (BITS == 4) {
    return reinterpret_cast<const U32 *>(elements)[group];
  } else {
    const U16 *thirds = reinterpret_cast<const U16 *>(elements) + 3 * group;
    return thirds[0] | U64(thirds[1]) << 16 | U64(thirds[2]) << 32;
  }
}

DEVICE F32 scale_value(U32 code) {
  return float_of(code == 0 ? 1 << 22 : code << 23);
}

DEVICE U32 choose_scale(U32 amax, bool round_up) {
  const U32 floor = Max(int(amax >> 23) - Element::EMAX, 0);
  if (amax >= F32_INFINITY)
    return NAN_SCALE;
  const F32 top = float_of(amax) * scale_value(254 - floor);
  return floor + (round_up && top > largest<Element>() && floor < 254);
}

DEVICE F32 widen_number(Bf16 value) { return widen(value); }
DEVICE F32 widen_number(F32 value) { return value; }

template <class W> DEVICE void load_packed(const W *first, F32 *values) {
  const auto pack = *reinterpret_cast<const Pack<W, WIDTH> *>(first);
  UNROLL for (int i = 0; i < WIDTH; ++i) values[i] = widen_number(pack.at[i]);
}

// Taken in pairs, each value is widened by one operation.
DEVICE void load_packed(const Bf16 *first, F32 *values) {
  const auto pairs = *reinterpret_cast<const Pack<U32, WIDTH / 2> *>(first);
  UNROLL for (int i = 0; i < WIDTH / 2; ++i) {
    values[2 * i] = float_of(pairs.at[i] << 16);
    values[2 * i + 1] = float_of(pairs.at[i] & 0xFFFF0000);
  }
}

// What saturate() gives, above DROPPED zeros, with most of the work moved to
// the floating-point units. Adding and taking away a multiple of the base
// rounds to a step of the format. The base need not be a power of two if it has
// few enough bits.
DEVICE U32 fields_of(F32 magnitude) {
  const F32 value = ::fminf(magnitude, largest<Element>());
  const U32 mask = sizeof(Wide) == 2 ? ~0u : F32_INFINITY;
  const F32 base =
      ::fmaxf(float_of(bits_of(value) & mask), power_of_two(Element::EMIN));
  const F32 sum = ::fmaf(base, power_of_two(DROPPED), value);
  const F32 rounded = ::fmaf(base, -power_of_two(DROPPED), sum);
  return bits_of(rounded * power_of_two(Element::BIAS - 127));
}

// Four codes, the first in the lowest bits. Integer operations limit the speed,
// so each value has one for its fields and one for its sign.
DEVICE U32 codes_of(const F32 *values, F32 factor) {
  constexpr bool HAS_SIGN_BIT = Element::ENCODING != Encoding::TwosComplement &&
                                Element::ENCODING != Encoding::Fnuz;
  U32 codes = 0, tops = 0, signs = 0;
  UNROLL for (int i = 3; i >= 0; --i) {
    const U32 fields = fields_of(::fabsf(values[i]) * factor);
    const int at = i * BITS;
    if constexpr (HAS_SIGN_BIT) {
      codes +=
          at < DROPPED ? fields >> (DROPPED - at) : fields << (at - DROPPED);
      tops = tops << BITS | bits_of(values[i]) >> (32 - BITS);
      signs |= Element::SIGN << at;
    } else {
      codes += with_sign<Element>(fields >> DROPPED, values[i]) << at;
    }
  }
  return codes | (tops & signs);
}

DEVICE U32 from_neighbour(U32 value, int lane_mask) {
#if defined(__CUDA_ARCH__)
  return __shfl_xor_sync(~0u, value, lane_mask);
#else
  return __shfl_xor(value, lane_mask);
#endif
}

// Every thread of the block comes here, even one that is past the last piece.
DEVICE void quantize(const Arguments &all, U64 piece) {
  const Place place = locate(all, piece);
  const Wide *first = all.values + place.offset;
  F32 values[WIDTH];
  if (all.packed && place.count == WIDTH) {
    load_packed(first, values);
  } else {
    UNROLL for (int i = 0; i < WIDTH; ++i) {
      values[i] = i < place.count ? widen_number(first[i * all.stride]) : 0.0f;
    }
  }

  // Zero times an infinity or a NaN is NaN, whose bits are above any number's.
  F32 top = 0, poison = 0;
  UNROLL for (int i = 0; i < WIDTH; ++i) {
    top = ::fmaxf(top, ::fabsf(values[i]));
    poison = ::fmaf(values[i], 0.0f, poison);
  }
  U32 amax = magnitude_bits(top + poison);
  UNROLL for (int mask = 1; mask < THREADS_PER_SCALE; mask *= 2) {
    amax = Max(amax, from_neighbour(amax, mask));
  }
  if (piece >= all.pieces)
    return;

  const U32 scale = choose_scale(amax, all.round_up);
  const F32 factor = scale_value(254 - scale);
  constexpr int GROUPS = WIDTH / 8;
  Pack<U64, GROUPS> codes;
  UNROLL for (int i = 0; i < GROUPS; ++i) {
    const U64 low = codes_of(values + 8 * i, factor);
    const U64 high = codes_of(values + 8 * i + 4, factor);
    codes.at[i] = scale == NAN_SCALE ? 0 : low | high << 4 * BITS;
  }
  store_groups(all.elements, piece, codes);
  if (piece % THREADS_PER_SCALE == 0)
    all.scales[piece / THREADS_PER_SCALE] = U8(scale);
}

// A piece is one group.
DEVICE void dequantize(const Arguments &all, U64 piece) {
  const Place place = locate(all, piece);
  if (place.count == 0)
    return;
  const U64 codes = load_group(all.elements, piece);
  const U32 scale = all.scales[piece / THREADS_PER_SCALE];
  Pack<Wide, 8> pack;
  UNROLL for (int i = 0; i < 8; ++i) {
    const F32 value = widen(Element{U8(codes >> i * BITS)});
    // Devices differ in which NaN a product gives.
    pack.at[i] = convert<Wide>(scale == NAN_SCALE ? float_of(F32_NAN)
                               : value != value   ? value
                                                  : value * scale_value(scale));
  }
  Wide *first = all.values + place.offset;
  if (all.packed && place.count == 8) {
    *reinterpret_cast<Pack<Wide, 8> *>(first) = pack;
  } else {
    UNROLL for (int i = 0; i < 8; ++i) {
      if (i < place.count)
        first[i * all.stride] = pack.at[i];
    }
  }
}

} // namespace rocm

extern "C" __global__ void __launch_bounds__(rocm::BLOCK)
    run(const rocm::Arguments all) {
  using rocm::BLOCK;
  using rocm::U64;
  for (U64 first = U64(blockIdx.x) * BLOCK; first < all.pieces;
       first += U64(gridDim.x) * BLOCK) {
    if constexpr (rocm::QUANTIZE)
      rocm::quantize(all, first + threadIdx.x);
    else
      rocm::dequantize(all, first + threadIdx.x);
  }
}
