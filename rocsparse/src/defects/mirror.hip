// Fills a Hermitian matrix from a lower triangle, or takes L from its LU
// factors.

namespace rocm {

// `sources` has the place in `lower` of each entry of `whole`, or for an entry
// above the diagonal the complement of that of its mirror image.
struct Arguments {
  const I *indices, *diagonal, *sources;
  T *whole, *lower;
  U64 entries, is_factored;
};

} // namespace rocm

extern "C" __global__ void __launch_bounds__(rocm::BLOCK)
    run(const rocm::Arguments all) {
  using namespace rocm;
  for (U64 entry = first_job(); entry < all.entries; entry += job_step()) {
    const I source = all.sources[entry];
    const U64 pivot = all.diagonal[all.indices[entry]];
    if (!all.is_factored) {
      const T value =
          source < 0 ? conjugate(all.lower[~source]) : all.lower[source];
      all.whole[entry] = entry == pivot ? T{real(value)} : value;
    } else if (source >= 0) {
      const T root = {sqrt(Abs(real(all.whole[pivot])))};
      all.lower[source] = entry == pivot ? root : Mul(all.whole[entry], root);
    }
  }
}
