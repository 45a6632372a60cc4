// Loads and stores with hints for the caches, and the atomics that HIP lacks.
#pragma once

namespace cudarc {
// A volatile access passes by the caches that other compute units cannot see.
template <class Type_> struct Coherent {
  using Word_ __attribute__((vector_size(alignof(Type_)), may_alias)) = char;
  static constexpr unsigned count = sizeof(Type_) / sizeof(Word_);
  Word_ words[count];
};
template <class Type_> __device__ inline Type_ load(const Type_ *from) {
  Coherent<Type_> copy;
  for (unsigned i = 0; i < copy.count; i++)
    copy.words[i] = ((const volatile Coherent<Type_> *)from)->words[i];
  return bits<Type_>(copy);
}
template <class Type_> __device__ inline void store(Type_ *to, Type_ value) {
  auto copy = bits<Coherent<Type_>>(value);
  for (unsigned i = 0; i < copy.count; i++)
    ((volatile Coherent<Type_> *)to)->words[i] = copy.words[i];
}

// Adds to a value of 16 or 32 bits atomically, and gives the old one.
template <class Type_, class Add_>
__device__ Type_ atomic_add(Type_ *address, Type_ value, Add_ add) {
  unsigned offset = reinterpret_cast<size_t>(address) & 3, shift = 8 * offset;
  unsigned mask = ~0u >> (32 - 8 * sizeof(Type_)) << shift;
  auto word =
      reinterpret_cast<unsigned *>(reinterpret_cast<char *>(address) - offset);
  for (unsigned seen = *word;;) {
    Type_ old = bits<Type_>(seen >> shift);
    unsigned next = (seen & ~mask) | bits<unsigned>(add(old, value)) << shift;
    unsigned found = atomicCAS(word, seen, next);
    if (found == seen)
      return old;
    seen = found;
  }
}
} // namespace cudarc

#define CUDARC_LOAD(name, value)                                               \
  template <class Type_> __device__ inline Type_ name(const Type_ *from) {     \
    return value;                                                              \
  }
#define CUDARC_STORE(name, ...)                                                \
  template <class Type_>                                                       \
  __device__ inline void name(Type_ *to, cudarc::Same<Type_> value) {          \
    __VA_ARGS__;                                                               \
  }
CUDARC_LOAD(__ldg, *from)
CUDARC_LOAD(__ldca, *from)
CUDARC_LOAD(__ldcs, *from)
CUDARC_LOAD(__ldlu, *from)
CUDARC_LOAD(__ldcg, cudarc::load(from))
CUDARC_LOAD(__ldcv, cudarc::load(from))
CUDARC_STORE(__stwb, *to = value)
CUDARC_STORE(__stcs, *to = value)
CUDARC_STORE(__stcg, cudarc::store(to, value))
CUDARC_STORE(__stwt, cudarc::store(to, value))

// What is atomic for the device is so for a block.
#define CUDARC_OF_BLOCK(name)                                                  \
  template <class Type_, class... Values_>                                     \
  __device__ inline Type_ name##_block(Type_ *address, Values_... values) {    \
    return name(address, Type_(values)...);                                    \
  }
CUDARC_EACH(CUDARC_OF_BLOCK, atomicAdd, atomicSub, atomicMin, atomicMax)
CUDARC_EACH(CUDARC_OF_BLOCK, atomicAnd, atomicOr, atomicXor, atomicExch)
CUDARC_OF_BLOCK(atomicInc)
CUDARC_OF_BLOCK(atomicDec)
CUDARC_OF_BLOCK(atomicCAS)
