// Computing a key with the generated step.

namespace rocm {

DEVICE Offsets row_at(const Operands &all, U64 row) {
  Offsets at{};
  seek<RANK, KEPT, 1>(all, at, row);
  return at;
}

DEVICE Key key_at(const Operands &all, Offsets row, U64 position) {
  Item item;
  seek<0, RANK, 1>(all, row, position);
  step<1>(all, row, &item);
  return bit_cast<Key>(item.field0);
}

} // namespace rocm
