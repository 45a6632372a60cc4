// rotg and rotmg, with a thread for each item.

namespace rocm {

// The operands are a, b, c and s, or else d1, d2, x1, y1 and the parameters.
struct Arguments {
  Launch launch;
  U64 modified;
  Array<Element> first, second;
  Array<Part> third;
  Array<Element> fourth, fifth;
};

template <class T> DEVICE void rotg(T *a, T *b, T *c, T *s) {
  const T x = *a, y = *b;
  if (y == 0) {
    *b = 0, *c = 1, *s = 0;
    return;
  }
  const int exponent = exponent_of(Complex<T>{x, y});
  const T p = scaled(x, -exponent), q = scaled(y, -exponent);
  const bool x_leads = Abs(x) > Abs(y);
  const T norm = root(p * p + q * q), r = (x_leads ? x : y) < 0 ? -norm : norm;
  *a = scaled(r, exponent), *c = p / r, *s = q / r;
  // BLAS leaves one number in b from which c and s can be recovered.
  *b = x_leads ? *s : *c != 0 ? 1 / *c : 1;
}

template <class T>
DEVICE void rotg(Complex<T> *a, Complex<T> *b, T *c, Complex<T> *s) {
  const Complex<T> x = *a, y = *b, zero{};
  if (Equal(y, zero)) {
    *c = 1, *s = zero;
  } else if (Equal(x, zero)) {
    *a = y, *c = 0, *s = {1, 0};
  } else {
    const int own = exponent_of(x), exponent = Max(own, exponent_of(y));
    const Complex<T> p = scaled(x, -own), q = scaled(y, -exponent);
    const T square = p.re * p.re + p.im * p.im, size = root(square);
    const T norm =
        root(scaled(square, 2 * (own - exponent)) + q.re * q.re + q.im * q.im);
    const Complex<T> sign = {p.re / size, p.im / size};
    *a = scaled(Complex<T>{sign.re * norm, sign.im * norm}, exponent);
    *c = scaled(size / norm, own - exponent);
    *s = Mul(sign, Complex<T>{q.re / norm, -q.im / norm});
  }
}

// A number whose exponent cannot overflow.
struct Wide {
  Part fraction;
  int exponent;
};

DEVICE Wide wide(Part x) {
  Wide it;
  it.fraction = split(x, &it.exponent);
  return it;
}
DEVICE Part narrow(Wide x) { return scaled(x.fraction, x.exponent); }
DEVICE Wide operator*(Wide a, Wide b) {
  return {a.fraction * b.fraction, a.exponent + b.exponent};
}
DEVICE Wide operator/(Wide a, Wide b) {
  return {a.fraction / b.fraction, a.exponent - b.exponent};
}

// Brings a weight within 2^24 of 1, and gives the power of two that its row of
// the matrix needs in return.
DEVICE int rescale(Wide *weight) {
  int shift = 0;
  while (weight->fraction != 0 && Abs(narrow(*weight)) <= Part(0x1p-24))
    weight->exponent += 24, shift -= 12;
  while (Abs(narrow(*weight)) >= Part(0x1p24))
    weight->exponent -= 24, shift += 12;
  return shift;
}

// The parameters `h` are a flag, and then the matrix by columns.
template <class T> DEVICE void rotmg(T *d1, T *d2, T *x1, T y1, T *h) {
  const auto fill = [&](T all) {
    *d1 = *d2 = *x1 = h[1] = h[2] = h[3] = h[4] = all, h[0] = -1;
  };
  if (!(is_finite(*d1) && is_finite(*d2) && is_finite(*x1) && is_finite(y1)))
    return fill(float_of(F32_NAN));
  if (*d1 < 0)
    return fill(0);
  if (*d2 == 0 || y1 == 0) {
    h[0] = -2, h[1] = h[4] = 1, h[2] = h[3] = 0;
    return;
  }
  const Wide x = wide(*x1), y = wide(y1), one = wide(1);
  const Wide p1 = wide(*d1) * x, p2 = wide(*d2) * y;
  const T ratio = narrow(p1 * x / (p2 * y));
  const bool keeps = Abs(ratio) > 1;
  const T sum = 1 + (keeps ? 1 / ratio : ratio);
  if (sum <= 0 || (!keeps && *d2 < 0))
    return fill(0);

  const Wide u = wide(sum);
  Wide first = wide(keeps ? *d1 : *d2) / u;
  Wide second = wide(keeps ? *d2 : *d1) / u;
  Wide top = {1, rescale(&first)}, bottom = {1, rescale(&second)};
  // A row whose weight is zero can have any scale, so it gets one that fits.
  if (second.fraction == 0 && !is_finite(narrow(x / y)))
    bottom.exponent = -(x / y).exponent;
  h[0] = top.exponent != 0 || bottom.exponent != 0 ? -1 : keeps ? 0 : 1;
  h[1] = narrow(top * (keeps ? one : p1 / p2));
  h[2] = -narrow(bottom * (keeps ? y / x : one));
  h[3] = narrow(top * (keeps ? p2 / p1 : one));
  h[4] = narrow(bottom * (keeps ? one : x / y));
  *d1 = narrow(first), *d2 = narrow(second);
  *x1 = narrow(top * (keeps ? x : y) * u);
}

template <class T>
DEVICE void rotmg(Complex<T> *, Complex<T> *, T *, Complex<T>, Complex<T> *) {}

} // namespace rocm

KERNEL {
  using namespace rocm;
  for (U64 i = U64(blockIdx.x) * BLOCK + threadIdx.x; i < all.launch.count;
       i += U64(gridDim.x) * BLOCK) {
    Element *first = item(all.first, i), *second = item(all.second, i);
    if (all.modified)
      rotmg(first, second, item(all.third, i), *item(all.fourth, i),
            item(all.fifth, i));
    else
      rotg(first, second, item(all.third, i), item(all.fourth, i));
  }
}
