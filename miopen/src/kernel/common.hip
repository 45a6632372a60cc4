// What all the layers' kernels use. T is the type of the elements, and P that
// of the parameters. No tensor has 2^31 elements, so 32 bits hold any index.

namespace rocm::nn {

// Divides a number below 2^31 by multiplying it.
struct Divisor {
  U32 value, reciprocal;
  U64 shift;
};

DEVICE U32 divide(U32 number, const Divisor &by) {
  return U32(U64(number) * by.reciprocal >> U32(by.shift));
}

// Gives the remainder, and leaves the quotient in `number`.
DEVICE U32 peel(U32 &number, const Divisor &by) {
  const U32 whole = number;
  number = divide(whole, by);
  return whole - number * by.value;
}

DEVICE F32 value(F32 x) { return x; }
DEVICE F32 value(F16 x) { return widen_number(x); }
DEVICE F32 value(Bf16 x) { return widen(x); }

DEVICE F32 infinity() { return float_of(F32_INFINITY); }
DEVICE bool is_finite(F32 x) { return Abs(x) < infinity(); }

} // namespace rocm::nn
