// The order of keys, which have KEY_BYTES bytes, and are floats if FLOAT.

namespace rocm {

using Key = OfSize<KEY_BYTES>::Type;
constexpr Key SIGN = Key(1) << (8 * sizeof(Key) - 1), LAST = Key(~Key(0));

struct Order {
  // The bits that are inverted in every key, for its sign and the direction.
  U64 flip;
  // The bits of a float's infinity.
  U64 infinity;
};

// Ranks ascend in the order that is wanted. Both zeros have the rank SIGN, and
// every NaN has the rank LAST.
DEVICE Key rank_of(const Order &order, Key key) {
  key ^= Key(order.flip);
  if (FLOAT) {
    const Key rank = key & SIGN ? Key(0 - key) : Key(key | SIGN);
    return Key(key & ~SIGN) > Key(order.infinity) ? LAST : rank;
  }
  return key;
}

DEVICE bool has_one_key(Key rank) {
  return !FLOAT || (rank != SIGN && rank != LAST);
}

// The inverse of `rank_of`, for a rank that has one key.
DEVICE Key key_of(const Order &order, Key rank) {
  if (FLOAT)
    rank = rank & SIGN ? Key(rank ^ SIGN) : Key(0 - rank);
  return rank ^ Key(order.flip);
}

} // namespace rocm
