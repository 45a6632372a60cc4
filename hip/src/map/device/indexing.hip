// Reading an array anywhere, and counter-based random bits.

namespace rocm {

template <class T>
DEVICE T gather(const T *array, I64 offset, Bool inside, T otherwise) {
  return inside ? array[offset] : otherwise;
}

// The boundary rules. Each takes any I64 or U64 to an index below `length`,
// which is from 1 to 2^63 - 1.

template <class I> DEVICE U64 Clamp(I index, U64 length) {
  return U64(index) < length ? U64(index) : index > 0 ? length - 1 : 0;
}

// This one takes any length but zero.
template <class I> DEVICE U64 Wrap(I index, U64 length) {
  const Bool is_negative = is_signed<I> && I64(index) < 0;
  U64 distance = is_negative ? ~U64(index) : U64(index);
  if (distance >= length) {
    distance -= length;
    if (distance >= length)
      distance %= length;
  }
  return is_negative ? length - 1 - distance : distance;
}

template <class I> DEVICE U64 Reflect(I index, U64 length) {
  const U64 period = Max(2 * length - 2, U64(1)), place = Wrap(index, period);
  return place < length ? place : period - place;
}

template <class I> DEVICE U64 Symmetric(I index, U64 length) {
  const U64 place = Wrap(index, 2 * length);
  return place < length ? place : 2 * length - 1 - place;
}

// The first two words of Philox4x32-10, by Salmon, Moraes, Dror and Shaw.
DEVICE U64 Philox(U64 key, U64 low, U64 high) {
  U32 x = U32(low), y = U32(low >> 32), z = U32(high), w = U32(high >> 32);
  UNROLL for (U32 round = 0; round < 10; ++round) {
    const U64 first = U64(0xD2511F53) * x, second = U64(0xCD9E8D57) * z;
    x = U32(second >> 32) ^ y ^ (U32(key) + round * 0x9E3779B9);
    z = U32(first >> 32) ^ w ^ (U32(key >> 32) + round * 0xBB67AE85);
    y = U32(second), w = U32(first);
  }
  return x | U64(y) << 32;
}

} // namespace rocm
