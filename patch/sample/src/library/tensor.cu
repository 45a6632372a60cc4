#include <mma.h>

#define PRODUCT(type) extern "C" void product_##type(float *, void *) {}
PRODUCT(f16)
